import type { List } from "../core/views/envelopes.ts";

export type PageQuery = {
  limit?: number;
  /** The `next` of the page before. */
  next?: string;
};

type ReadPage<T> = (page: PageQuery) => Promise<List<T>>;

/** Walks a list, asking for each page only when it is reached. */
export async function* eachItem<T>(readPage: ReadPage<T>): AsyncGenerator<T> {
  let next: string | undefined;
  do {
    const page = await readPage({ next });
    yield* page.items;
    next = page.next ?? undefined;
  } while (next !== undefined);
}

/**
 * Gathers a whole list, or its first `max` items.
 * @example const nodes = await allItems((page) => client.listNodes("prod", { pool: "gpu", ...page }));
 */
export async function allItems<T>(readPage: ReadPage<T>, max = Number.POSITIVE_INFINITY): Promise<T[]> {
  const items: T[] = [];
  for await (const item of eachItem(readPage)) {
    if (items.push(item) >= max) break;
  }
  return items;
}
