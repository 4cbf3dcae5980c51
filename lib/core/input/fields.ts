import { z } from "zod";
import { didYouMean } from "./nearest.ts";

// Building blocks for what people write. Files are read with every scalar as text, so that `1.30` stays `1.30`;
// these schemas turn text into a number or a boolean where one is meant.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `clusterId`, `cluster_id`, `cluster-id` and `ClusterID` all fold to the same text. */
export function foldName(name: string): string {
  return name.replaceAll(/[_-]/g, "").toLowerCase();
}

/** Renames keys to the known names' own spelling, and drops what is not set: `null` and the empty string. */
export function respell(input: unknown, names: readonly string[]): unknown {
  if (!isRecord(input)) return input;
  const byFolded = new Map(names.map((name) => [foldName(name), name]));
  const output = new Map<string, unknown>();
  for (const [written, value] of Object.entries(input)) {
    const name = byFolded.get(foldName(written));
    if (name === undefined) output.set(written === "__proto__" ? "proto" : written, value);
    // A second spelling of one field stays unknown, so that neither value wins silently.
    else if (value !== null && value !== "") output.set(output.has(name) ? `${written} (again)` : name, value);
  }
  return Object.fromEntries(output);
}

/** A spelling suggestion is costly, and past a handful of unknown fields the cause is no typing error. */
const MAX_SUGGESTIONS = 10;

function explainUnknown(key: string, names: string[]): string {
  return key.endsWith(" (again)") ? "is given twice; keep one" : `is not a known field${didYouMean(key, names)}`;
}

/** An object that refuses unknown fields. Its message has a line for each of the first, which `flawsOf` takes apart. */
export function knownFields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const names = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys
            .slice(0, MAX_SUGGESTIONS)
            .map((key) => explainUnknown(key, names))
            .join("\n")
        : undefined,
  });
}

export type Lenient<Schema extends z.ZodType> = z.ZodType<z.output<Schema>, unknown>;

/** Takes the object's field names in any letter case. */
export function anyCase<Schema extends z.ZodObject>(schema: Schema): Lenient<Schema> {
  return z.preprocess((input) => respell(input, Object.keys(schema.shape)), schema);
}

export function fields<Shape extends z.ZodRawShape>(shape: Shape): Lenient<z.ZodObject<Shape, z.core.$strict>> {
  return anyCase(knownFields(shape));
}

/** Lets a rule across fields run beside other faults, so that all are reported at once. */
export const despiteErrors = { when: ({ value }: { value: unknown }): boolean => isRecord(value) };

const BOOLEANS = new Map([
  ["true", true],
  ["false", false],
]);

export const flag = z.preprocess(
  (input) => (typeof input === "string" ? (BOOLEANS.get(input.trim().toLowerCase()) ?? input) : input),
  z.boolean({ error: "must be true or false" }),
);

export function wholeNumber(min: number, max: number): Lenient<z.ZodNumber> {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.preprocess(
    (input) => (typeof input === "string" && /^\s*[+-]?\d+\s*$/.test(input) ? Number(input) : input),
    z.int({ error, abort: true }).min(min, { error }).max(max, { error }),
  );
}

export function oneOf<const Word extends string>(...words: [Word, ...Word[]]): z.ZodType<Word, unknown> {
  const find = (input: unknown): unknown =>
    words.find((word) => typeof input === "string" && foldName(word) === foldName(input)) ?? input;
  return z.preprocess(find, z.enum(words, { error: `must be one of ${words.join(", ")}` }));
}

/** A name that a person chose, such as a pool's. */
export const name = z
  .string()
  .trim()
  .min(1, "must not be blank")
  .max(256, "must be at most 256 characters")
  .regex(/^\P{C}*$/u, "must not hold control or invisible characters");

/** An id that a cloud made. */
export const cloudId = z
  .string()
  .trim()
  .regex(/^[A-Za-z0-9][\w.-]{0,127}$/, "must be an id: up to 128 letters, digits, dots, dashes and underscores");

/** A message that also shows the value, so that one bad id can be found in a long list. */
export function showingValue(rule: string): { error: (issue: { input?: unknown }) => string } {
  return { error: ({ input }) => `${rule}, not "${String(input).slice(0, 40).replaceAll(/\p{C}/gu, "\uFFFD")}"` };
}

const MACHINE_ID_RULE = showingValue(
  "must be an id, an address or a DNS name: up to 128 letters, digits, dots, dashes and underscores",
);
/** `user@host` or `host:port`. */
const AS_FOR_SSH = /@|^[^:]+:\d+$/;

/** A cloud's instance id, or a host's address or DNS name. Only a host has dots or colons, and its case means nothing. */
export const machineId = z
  .string()
  .trim()
  .overwrite((id) => (/[.:]/.test(id) ? id.toLowerCase() : id))
  .regex(/^(?:[A-Za-z0-9][\w.-]{0,127}|(?=.*:.*:)[0-9A-Fa-f:]{3,39})$/, {
    error: (issue) =>
      MACHINE_ID_RULE.error(issue) +
      (AS_FOR_SSH.test(String(issue.input)) ? "; the SSH user and port go in the cluster's config" : ""),
  });

/** Drops what copying adds to a word: invisible characters, and the quotes that `jq` or a spreadsheet put round it. */
function unwrap(word: string): string {
  return word.replaceAll(/\p{Cf}/gu, "").replace(/^["'“‘](.*)["'”’]$/, "$1");
}

/** The entries, with each text cut into its words. */
export function pastedWords(entries: unknown[]): unknown[] {
  const words = entries.flatMap((entry: unknown) =>
    typeof entry === "string" ? entry.split(/[\s,，]+/).map(unwrap) : [entry],
  );
  return words.filter((word) => word !== "" && word !== null);
}

/** A list that may also be pasted as one text, with commas, spaces or lines between. Repeats and blanks drop out. */
export function pastedList(item: z.ZodString, max: number): z.ZodType<string[], unknown> {
  const split = (input: unknown): unknown => {
    const entries: unknown = typeof input === "string" ? [input] : input;
    if (!Array.isArray(entries)) return input;
    // One past the limit is enough to refuse the list, without checking all the rest.
    return [...new Set(pastedWords(entries))].slice(0, max + 1);
  };
  const list = z.array(item).min(1, "must name at least one").max(max, `must name at most ${max}; split the request`);
  return z.preprocess(split, list);
}
