import type { Target } from "../../core/records/target.ts";
import type { Focus } from "../../core/workflow.ts";
import type { Run } from "./run.ts";

// For kinds that take their targets in the order of the ledger, a few at a time. Their steps read only those in hand
// and the next in line. Otherwise each of 1,000 nodes would cost reads of the other 999.

/** How many targets are read past the next few, since some in between will have been refused. */
const READ_AHEAD = 10;

export interface Line {
  /** Whether nothing has been done to this pending target yet, and nothing is until its turn. */
  isWaiting(target: Target): boolean;
  /** The most that one step takes from the line. */
  size: number;
}

/** That nothing is pending any more is believed only of a whole ledger. */
export function knowsAllPending({ ledger, state }: Run): boolean {
  return ledger.isWhole || (state.focus?.isLast === true && ledger.pending().length > 0);
}

/** Afterwards the ledger has the next in line, or else all that are pending. */
async function readLine(run: Run, { isWaiting, size }: Line): Promise<void> {
  const { ledger } = run;
  const isShort = (): boolean => !knowsAllPending(run) && ledger.pending().filter(isWaiting).length < size;
  if (isShort()) await ledger.readOn(size + READ_AHEAD);
  if (isShort()) await ledger.widen();
}

/** Call before counting what is left. Every target before the focus has ended, and none after it has begun. */
export async function focusOnLine(run: Run, line: Line): Promise<Focus | undefined> {
  await readLine(run, line);
  const pending = run.ledger.pending();
  const lastDue = pending.filter(line.isWaiting)[line.size - 1];
  const isLast = lastDue === undefined;
  const last = pending.findLast((target) => isLast || target === lastDue || !line.isWaiting(target));
  const [from, to] = [pending[0]?.id, last?.id];
  return from && to ? { from, to, turn: run.work.turn, isLast } : undefined;
}

/** For a step that has changed the work, but has begun no target outside its focus. */
export function keepFocus({ ledger, state, work }: Run): Focus | undefined {
  return state.focus && !ledger.isWhole ? { ...state.focus, turn: work.turn } : undefined;
}
