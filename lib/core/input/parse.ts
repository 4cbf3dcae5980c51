import type { z } from "zod";
import { type Fault, InvalidInput } from "../errors.ts";

const MAX_FAULTS = 100;
const MAX_PATH_PART = 100;

const TYPE_WORDS: Record<string, string> = {
  string: "text",
  array: "a list",
  object: "a map of fields",
  record: "a map",
  number: "a number",
};

function plainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "invalid_type") return undefined;
  return issue.input === undefined ? "is required" : `must be ${TYPE_WORDS[issue.expected] ?? issue.expected}`;
}

function pathOf(parts: readonly PropertyKey[]): string {
  const step = (part: PropertyKey): string =>
    typeof part === "number" ? `[${part}]` : `.${String(part).slice(0, MAX_PATH_PART)}`;
  return parts.map(step).join("").replace(/^\./, "");
}

function faultsOf(issue: z.core.$ZodIssue): Fault[] {
  if (issue.code === "invalid_key") {
    return issue.issues.map(({ message }) => ({ path: pathOf(issue.path), message }));
  }
  if (issue.code !== "unrecognized_keys") return [{ path: pathOf(issue.path), message: issue.message }];
  const messages = issue.message.split("\n");
  return issue.keys.map((key, index) => ({
    path: pathOf([...issue.path, key]),
    message: messages[index] ?? "is not a known field",
  }));
}

/** Checks what a person wrote, and throws `InvalidInput` with every fault. `subject` is, say, "The request". */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
): z.output<Schema> {
  const result = schema.safeParse(input, { error: plainWords });
  if (result.success) return result.data;
  throw new InvalidInput(subject, result.error.issues.flatMap(faultsOf).slice(0, MAX_FAULTS));
}
