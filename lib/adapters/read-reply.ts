import { z } from "zod";
import { Unavailable } from "../core/errors.ts";

/** Checks the shape of a successful reply. One that cannot be read counts as no answer: a write may have landed. */
export function readReply<Schema extends z.ZodType>(schema: Schema, data: unknown, call: string): z.output<Schema> {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const where = z.core.toDotPath(result.error.issues[0]?.path ?? []) || "the top";
  throw new Unavailable(`${call} answered in an unexpected shape, at ${where}`);
}

/** The clouds write an empty list as `[]`, as `null`, or not at all. */
export function looseList<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[], unknown> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** The clouds write unset text as `""`, as `null`, or not at all. */
export const looseText = z
  .string()
  .nullish()
  .transform((text) => text || undefined);
