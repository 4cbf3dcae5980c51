import type { Run, StepResult } from "./run.ts";

export const FAILING_SINCE = "failingSince";

/** Looks more rarely at something the longer it takes: after a quarter of the time so far, within these bounds. */
export function patience(run: Run, since: number | undefined, shortest: number, longest: number): number {
  return Math.round(Math.min(longest, Math.max(shortest, run.clock.secondsSince(since ?? 0) / 4)));
}

/**
 * How the check of a polling loop ends. `counts` has an entry for each branch of the loop's Choice.
 * Having seen the outside world, it also ends any outage.
 */
export async function checked(run: Run, counts: Record<string, number>, waitSeconds: number): Promise<StepResult> {
  delete run.state.marks[FAILING_SINCE];
  if (run.work.waitingOn !== undefined && run.work.blockedSince === undefined)
    await run.update({ waitingOn: undefined });
  // One branch runs in a round, so any other should not have to sit out a wait.
  const hasBacklog = Object.values(counts).filter((count) => count > 0).length > 1;
  return { counts: { ...counts, pending: run.ledger.pending().length }, waitSeconds: hasBacklog ? 0 : waitSeconds };
}
