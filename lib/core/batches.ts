import pMap from "p-map";

/** Enough to hide latency, and few enough for a small API server. */
const CONCURRENCY = 16;

export function inBatches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** `Map.groupBy`, which Node 20 lacks. Groups are in the order in which each key first appears. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * Works on several items at a time. One failure does not stop the others, and is thrown only when all have ended,
 * so that nothing is still in flight when the caller moves on.
 */
export async function inParallel<T, R>(items: Iterable<T>, work: (item: T) => Promise<R>): Promise<R[]> {
  try {
    return await pMap(items, work, { concurrency: CONCURRENCY, stopOnError: false });
  } catch (error) {
    throw error instanceof AggregateError ? error.errors[0] : error;
  }
}
