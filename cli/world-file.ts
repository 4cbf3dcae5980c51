import { z } from "zod";
import { readDocument } from "../lib/core/input/document.ts";
import { fields, flag, oneOf } from "../lib/core/input/fields.ts";
import { parseInput } from "../lib/core/input/parse.ts";
import type { World } from "../simulator/index.ts";
import { worldSchema } from "../simulator/model/specs.ts";

export interface WorldFile {
  /** What an error calls it. */
  subject: string;
  world: World;
}

function asNumber(input: unknown): unknown {
  return typeof input === "string" && /^\s*[+-]?\d+(\.\d+)?\s*$/.test(input) ? Number(input) : input;
}

/**
 * The same schema for a file that a person wrote, in which every scalar is text. The simulator shares no code with the
 * config's reader, so its schemas get that reader's manners here. What this drops, they check themselves.
 */
function forFiles(schema: z.core.$ZodType): z.ZodType {
  if (schema instanceof z.ZodObject) {
    return fields(Object.fromEntries(Object.entries(schema.shape).map(([name, field]) => [name, forFiles(field)])));
  }
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return z.optional(forFiles(schema.unwrap()));
  }
  if (schema instanceof z.ZodArray) return z.array(forFiles(schema.element));
  if (schema instanceof z.ZodTuple) return z.preprocess((pair) => [pair].flat().map(asNumber), schema);
  if (schema instanceof z.ZodNumber || schema instanceof z.ZodUnion) return z.preprocess(asNumber, schema);
  if (schema instanceof z.ZodBoolean) return flag;
  if (schema instanceof z.ZodEnum) {
    const [first, ...rest] = schema.options.map(String);
    if (first !== undefined) return oneOf(first, ...rest);
  }
  return z.lazy(() => schema);
}

/** Reads a world as a config is read. Whether its names refer to anything shows when the simulator starts. */
export function readWorld(bytes: Uint8Array, path: string): WorldFile {
  const subject = `The world ${path === "-" ? "on standard input" : path}`;
  const written = parseInput(forFiles(worldSchema), readDocument(bytes, subject), subject);
  return { subject, world: parseInput(worldSchema, written, subject) };
}
