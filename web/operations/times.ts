import { isSuccess, type OperationSummary, type OperationView } from "../../lib/client/index.ts";

/** How long the operation had stood still for a person by that moment. */
export function waitedMs({ waits = [] }: OperationSummary, moment: number): number {
  const lengths = waits.map(({ from, to }) => Math.min(moment, to ? Date.parse(to) : moment) - Date.parse(from));
  return lengths.reduce((sum, length) => sum + Math.max(0, length), 0);
}

/** How long it had worked by that moment. */
export function workedMs(operation: OperationSummary, moment: number): number {
  return moment - Date.parse(operation.createdAt) - waitedMs(operation, moment);
}

export function endOf({ endedAt }: OperationSummary, now: number): number {
  return endedAt ? Date.parse(endedAt) : now;
}

interface Availability {
  at: number;
  size: number;
  available: number;
  /** The fewest that the budget leaves in service. */
  floor: number;
}

/** Muster counts a pool as each wave begins. When the wave ends, those of its nodes that came out well are back. */
export function availabilityOf(operation: OperationView, pool: string, now: number): Availability[] {
  const failed = new Set(operation.targets.filter(({ outcome }) => !isSuccess(outcome)).map(({ id }) => id));
  const points = (operation.waves ?? []).flatMap(({ startedAt, endedAt, targets, pools }) => {
    const counts = pools.find(({ name }) => name === pool);
    if (!counts) return [];
    const { size, maxUnavailable, availableBefore, available } = counts;
    const point = { size, floor: Math.max(0, size - maxUnavailable), availableBefore };
    const after = Math.max(available, availableBefore - targets.filter((id) => failed.has(id)).length);
    return [
      { ...point, at: Date.parse(startedAt), available },
      ...(endedAt ? [{ ...point, at: Date.parse(endedAt), available: after }] : []),
    ];
  });
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return [];
  // A margin on either side, so that the first drop and the last recovery can be seen.
  const end = Math.max(last.at, endOf(operation, now));
  const margin = Math.max(1000, (end - first.at) / 30);
  return [
    { ...first, at: first.at - margin, available: first.availableBefore },
    ...points.toSorted((a, b) => a.at - b.at),
    { ...last, at: operation.endedAt ? end + margin : end },
  ];
}
