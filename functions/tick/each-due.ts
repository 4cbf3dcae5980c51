import { inParallel } from "../../lib/core/batches.ts";
import { messageOf } from "../../lib/core/errors.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import type { Collection, PageQuery, Stored } from "../../lib/core/ports/store.ts";

const PAGE_SIZE = 100;

/** Works through what the `due` index nominates. A record that fails is left for the next tick, and holds up no other. */
export async function eachDue<T>(
  { store, log }: Dependencies,
  collection: Collection<T>,
  { maxPages = Number.POSITIVE_INFINITY, ...range }: Pick<PageQuery, "partition" | "upTo"> & { maxPages?: number },
  work: (record: Stored<T>) => Promise<unknown>,
): Promise<void> {
  let after: string | undefined;
  for (let pages = 0; pages < maxPages; pages++) {
    const page = await store.query(collection, "due", { ...range, limit: PAGE_SIZE, after });
    await inParallel(page.items, (record) =>
      work(record).catch((error: unknown) =>
        log.warn("left for the next tick", {
          ...collection.key(record),
          kind: collection.name,
          error: messageOf(error),
        }),
      ),
    );
    after = page.next;
    if (after === undefined) return;
  }
}
