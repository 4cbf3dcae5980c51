import type { Context } from "../context.ts";
import { table } from "./layout.ts";
import type { Line } from "./screen.ts";

export interface ListFlags {
  json?: boolean;
}

/** Prints a list as a table with these columns, or as JSON. */
export function printList<T>(
  context: Context,
  flags: ListFlags,
  plural: string,
  items: T[],
  cells: Record<string, (item: T) => Line | undefined>,
): void {
  if (flags.json) context.out.printJson(items);
  else if (items.length === 0) context.err.print([`No ${plural} found.`]);
  else context.out.print(table(items, cells));
}
