import { z } from "zod";
import { readJson } from "../http.ts";

// A query holds only text.

export const queryFlag = z.stringbool({ truthy: ["true"], falsy: ["false"], case: "sensitive" });
export const queryNumber = z.coerce.number().int();
export const jsonIds = z.preprocess((text) => readJson(String(text)), z.array(z.string()).max(100));

export const pageNumber = queryNumber.min(1).default(1);
export const pageSize = queryNumber.min(1).max(100).default(10);

export function pageOf<Item>(all: Item[], page_number: number, page_size: number): { items: Item[]; info: object } {
  return {
    items: all.slice((page_number - 1) * page_size, page_number * page_size),
    info: { page_number, page_size, total_count: all.length },
  };
}

/** ACK writes an empty list as `null`. */
export function orNull<Item>(items: Item[]): Item[] | null {
  return items.length > 0 ? items : null;
}

/** ACK gives most times in Beijing's zone. */
export function beijingTime(milliseconds: number): string {
  return `${new Date(milliseconds + 8 * 3_600_000).toISOString().slice(0, 19)}+08:00`;
}
