import { INDEXES, type IndexName } from "./ports/store.ts";

// The one table's layout, shared by the stack and the embedded runtime. Every key is a string.

export interface KeyAttributes {
  partition: string;
  sort: string;
}

export const TABLE_KEY: KeyAttributes = { partition: "pk", sort: "sk" };

export function indexKey(index: IndexName): KeyAttributes {
  return { partition: `${index}Pk`, sort: `${index}Sk` };
}

/** They are sparse and hold keys only: an index nominates, and the record is then read from the table. */
export const TABLE_INDEXES = INDEXES.map((name) => ({ name, key: indexKey(name) }));
