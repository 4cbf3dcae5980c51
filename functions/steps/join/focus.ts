import type { Focus } from "../../../lib/core/workflow.ts";
import type { Run } from "../support/run.ts";
import { isAttachUnderWay, isLineAtRest } from "./next-wave.ts";

// While a few machines join and many wait in line or are done, the rounds of the wait read only the few.
// Otherwise a join that goes batch by batch would cost the square of its size.

/** The breaker counts over every target, and the line moves once the attach is over. */
function isAllWell(run: Run): boolean {
  const hasFailure = run.ledger.all().some(({ error, attachedAt }) => error && attachedAt !== undefined);
  return !hasFailure && isAttachUnderWay(run);
}

/** Call before deciding anything about the join as a whole. */
export async function widenIfDue(run: Run): Promise<void> {
  if (!run.ledger.isWhole && !isAllWell(run)) await run.ledger.widen();
}

/** The targets that the next round may confine itself to, if it may. */
export function nextFocus(run: Run): Focus | undefined {
  const { ledger, work, operation } = run;
  if (!ledger.isWhole) return run.state.focus;
  const isPlain = !work.intent && !work.halted && !operation.cancelRequested;
  if (!isPlain || run.request("join").onFailure === "rollback-all") return undefined;
  if (!isAttachUnderWay(run) || !isLineAtRest(run)) return undefined;

  const all = ledger.all();
  const isActive = all.map(({ outcome, phase }) => outcome === "pending" && phase !== "queued");
  const range = all.slice(isActive.indexOf(true), isActive.lastIndexOf(true) + 1);
  const [from, to] = [range[0]?.id, range.at(-1)?.id];
  return from && to && range.length <= all.length / 2 ? { from, to, turn: work.turn } : undefined;
}
