import { Busy, Throttled } from "../../core/errors.ts";
import type { Receipt } from "../../core/ports/inventory.ts";
import type { InTimeGuard } from "../../core/ports/scaling.ts";
import type { Work } from "../../core/records/operation.ts";
import type { Resize } from "../../core/records/resize.ts";
import type { Run } from "../steps/run.ts";
import { inTimeGuard, requireInTime, sendingWindow } from "./protocol.ts";

export function updateResize(run: Run, changes: Partial<Resize>, work: Partial<Work> = {}): Promise<void> {
  const { resize } = run.work;
  const guard = changes.order && !resize?.order ? run.requireNoNewCancel : undefined;
  return run.update({ ...work, resize: resize && { ...resize, ...changes } }, guard);
}

/**
 * Sends one change of a pool's size. A count that arrived late could undo a later one, so the intent is recorded
 * first, and after a call that goes unanswered nothing else is sent until it can no longer arrive.
 */
export async function sendSizeOnce(
  run: Run,
  intent: (settleBy: number) => Partial<Resize>,
  call: (requireInTime: InTimeGuard) => Promise<Receipt>,
): Promise<Receipt> {
  const { resize, blockedSince = run.clock.now() } = run.work;
  const { sendBy, settleBy } = sendingWindow(run);
  run.requireFresh();
  await updateResize(run, intent(settleBy), { notBefore: settleBy, blockedSince });
  requireInTime(run, sendBy, "change the pool's size");
  try {
    return await call(inTimeGuard(run, sendBy));
  } catch (error) {
    if (error instanceof Busy || error instanceof Throttled) await run.update({ resize, notBefore: undefined });
    throw error;
  }
}

/** What to record once the cloud has answered, one way or the other. */
export const UNBLOCKED = { notBefore: undefined, blockedSince: undefined, waitingOn: undefined };
