import { z } from "zod";
import type { Status } from "./status.ts";

export const paging = { PageNumber: z.int().min(1).default(1), PageSize: z.int().min(1).max(100).default(10) };
export const idFilter = z.array(z.string()).max(100).nullish();
export const statusFilter = z
  .array(z.object({ Phase: z.string().optional(), "Conditions.Type": z.string().optional() }))
  .max(15)
  .nullish();

export function page<Item>(
  items: Item[],
  { PageNumber, PageSize }: { PageNumber: number; PageSize: number },
  describe: (item: Item) => object,
): object {
  const Items = items.slice((PageNumber - 1) * PageSize, PageNumber * PageSize).map(describe);
  return { Items, PageNumber, PageSize, TotalCount: items.length };
}

/** An empty list is no filter at all. */
export function isAmong(value: string, filter: string[] | null | undefined): boolean {
  return !filter?.length || filter.includes(value);
}

export function hasStatus({ Phase, Conditions }: Status, filter: z.output<typeof statusFilter>): boolean {
  if (!filter?.length) return true;
  return filter.some(
    ({ Phase: phase, "Conditions.Type": type }) =>
      (!phase || phase === Phase) && (!type || Conditions.some(({ Type }) => Type === type)),
  );
}
