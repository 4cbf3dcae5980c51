import { z } from "zod";
import { InvalidInput } from "../../core/errors.ts";
import { parseJson } from "../../core/input/json.ts";
import type { IndexName, PageQuery } from "../../core/ports/store.ts";
import { indexKey, TABLE_KEY } from "../../core/table.ts";
import { type Item, isPossibleKey, partitionOf } from "./items.ts";

const Part = z.object({ S: z.string().refine((part) => isPossibleKey(part)) });

export function toCursor(lastKey: Item): string {
  return Buffer.from(JSON.stringify(lastKey)).toString("base64url");
}

/** Where a query goes on. A cursor comes from outside, so it counts only if this same query could have given it. */
export function fromCursor(collection: { name: string }, index: IndexName, query: PageQuery): Item | undefined {
  if (query.after === undefined) return undefined;
  const { partition, sort } = indexKey(index);
  const LastKey = z.strictObject({
    [TABLE_KEY.partition]: Part,
    [TABLE_KEY.sort]: Part,
    [partition]: Part.refine(({ S }) => S === partitionOf(collection, query.partition)),
    [sort]: Part.refine(({ S }) => query.upTo === undefined || S <= query.upTo),
  });
  const lastKey = LastKey.safeParse(parseJson(Buffer.from(query.after, "base64url").toString()));
  if (lastKey.success) return lastKey.data;
  throw new InvalidInput("The query", [{ path: "next", message: "must be the `next` of this list's page before" }]);
}
