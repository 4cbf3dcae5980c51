import { z } from "zod";
import { wholeNumber } from "../../lib/core/input/fields.ts";
import type { List } from "../../lib/core/views/envelopes.ts";

type PageFields = {
  limit: z.ZodDefault<z.ZodType<number, unknown>>;
  next: z.ZodOptional<z.ZodString>;
};

export function pageFields(usual: number, most: number): PageFields {
  return {
    limit: wholeNumber(1, most).default(usual),
    next: z.string().max(4096).optional().describe("The `next` of the page before."),
  };
}

/** A page of a list that was read whole. The cursor is the last key, so additions do not shift later pages. */
export function pageOf<T>(
  all: T[],
  keyOf: (item: T) => string,
  { limit, next }: { limit: number; next?: string },
): List<T> {
  const rest = all
    .map((item) => ({ item, key: keyOf(item) }))
    .filter(({ key }) => next === undefined || key > next)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const page = rest.slice(0, limit);
  return { items: page.map(({ item }) => item), next: rest.length > limit ? (page.at(-1)?.key ?? null) : null };
}
