import { z } from "zod";
import { isRecord } from "../input/fields.ts";
import { secretName } from "./accounts.ts";
import { Config } from "./config.ts";

/** `describe` and `refine` make a new schema, whose parent is the one that they were called on. */
function isSecretName(schema: z.core.$ZodType | undefined): boolean {
  return schema !== undefined && (schema === secretName || isSecretName(schema._zod.parent));
}

function collect(schema: z.core.$ZodType, value: unknown): string[] {
  if (isSecretName(schema)) return typeof value === "string" ? [value] : [];
  if (schema instanceof z.ZodPipe) return collect(schema.out, value);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return collect(schema.unwrap(), value);
  }
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => collect(option, value));
  if (schema instanceof z.ZodArray && Array.isArray(value))
    return value.flatMap((item) => collect(schema.element, item));
  if (!isRecord(value)) return [];
  if (schema instanceof z.ZodRecord) return Object.values(value).flatMap((item) => collect(schema.valueType, item));
  if (!(schema instanceof z.ZodObject)) return [];
  return Object.entries<z.ZodType>(schema.shape).flatMap(([key, field]) => collect(field, value[key]));
}

/** The secrets that a config names: the value of each field whose schema is `secretName`, in any section. */
export function secretNames(config: Config): string[] {
  return [...new Set(collect(Config, config))].sort();
}
