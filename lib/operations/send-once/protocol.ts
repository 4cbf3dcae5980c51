import { AccessDenied, Busy, CallRejected, Throttled, Unavailable } from "../../core/errors.ts";
import type { InTimeGuard } from "../../core/ports/scaling.ts";
import type { Intent } from "../../core/records/operation.ts";
import type { Run } from "../steps/run.ts";

// A step can die at any line, yet some calls must not take effect twice. So a step first records its *intent*, then
// sends. A call that is *unanswered* may have arrived, and lists lag, so its absence means nothing until the provider's
// *settle time* has passed. What happens then depends on what a repeat would do:
//
//   sendBatchOnce        would wipe a disk again            looks at each machine, and resends only for the untouched
//   sendSizeOnce         late, would undo a newer size      sends nothing else until it can no longer arrive
//   sendGroupResizeOnce  would add its difference again     resends the same client token
//   sendCreateOnce       would make a second resource       first searches for the tag that it gave the resource
//   sendChangeOnce       could overtake the previous one    waits, then lets the driver decide afresh, under the same token
//
// A roll's reboots and reinstalls are recorded for each node, and proved by its boot id: see kinds/roll/act.ts.
// A host has no such lists or tokens. Its provider makes a repeat harmless instead: see providers/kubeadm/remote.ts.

/** These two bound a process and a socket, so they are real time at any speed. */
const SEND_WITHIN_MS = 10_000;
const IN_FLIGHT_MS = 20_000;

const BUSY_PAUSE_SECONDS = 10;

export function maySend({ work, clock }: Run): boolean {
  return work.intent === undefined && clock.hasPassed(work.notBefore ?? 0);
}

/** The last moment at which a call may be sent, and the first at which its absence means something. */
export function sendingWindow(
  run: Run,
  settleSeconds = run.provider.traits.settleSeconds,
): Pick<Intent, "sendBy" | "settleBy"> {
  const { clock } = run;
  const settleBy = clock.in(settleSeconds) + SEND_WITHIN_MS + IN_FLIGHT_MS;
  return { sendBy: clock.now() + SEND_WITHIN_MS, settleBy };
}

/** Comes between the intent and the call. A step that stalled must not send after others have stopped expecting it. */
export function requireInTime({ clock }: Run, sendBy: number, action: string): void {
  if (clock.hasPassed(sendBy)) throw new Unavailable(`The time in which to ${action} ran out`);
}

/** The same, for a provider to call after its own reads. By then the step can record that nothing was sent. */
export function inTimeGuard({ clock }: Run, sendBy: number): InTimeGuard {
  return () => {
    if (clock.hasPassed(sendBy)) throw new Busy("The cloud answered too slowly for the call to be sent in time");
  };
}

/** Whether the other side answered that it did nothing. After any other error, the call counts as unanswered. */
export function hadNoEffect(error: unknown): boolean {
  return [Busy, Throttled, CallRejected, AccessDenied].some((kind) => error instanceof kind);
}

/** When to send again after a call that had no effect. */
export function pauseAfter({ clock, deps }: Run, error: unknown): number {
  const asked = error instanceof Throttled ? error.retryAfterSeconds : undefined;
  return clock.in(asked ?? BUSY_PAUSE_SECONDS * (1 + deps.random()));
}
