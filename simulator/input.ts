import { z } from "zod";

/** A mistake in what a user or a test asked of the simulator itself, as opposed to a cloud's refusal. */
export class InvalidInput extends Error {
  override name = "InvalidInput";
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message,
  );
  throw new InvalidInput(faults.join("\n"));
}
