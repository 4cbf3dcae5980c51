import { inParallel } from "../../core/batches.ts";
import type { Failure } from "../../core/errors.ts";
import type { Target } from "../../core/records/target.ts";
import { untaintQueued } from "../../nodes/drain/queue-taints.ts";
import { brief } from "../ledger.ts";
import { abandonTargets } from "../lifecycle.ts";
import { exceptUnanswered } from "../send-once/membership.ts";
import type { Run } from "./run.ts";

export const CANCELLED: Failure = { code: "cancelled", message: "The operation was cancelled." };

export const NO_LONGER_SELECTED: Failure = {
  code: "not-selected",
  message: "It stopped matching the request before the work began.",
};

/** Longer than any outage, since a scale also records targets on the way, and moves them on in its next write. */
const STRAY_AFTER_SECONDS = 3600;

/** Starts no further target, and refuses the queued ones. Recording it first stops a handler that is about to send. */
export async function halt(run: Run, reason: Failure | undefined): Promise<void> {
  if (reason && !run.work.halted) await run.update({ halted: reason });
  const { halted } = run.work;
  if (!halted) return;
  const queued = exceptUnanswered(run, run.ledger.pending("queued"));
  await untaintQueued(run, queued);
  await inParallel(queued, (target) => run.ledger.refuse(target, halted));
}

/** Every step starts with this, to finish a `giveUp` that a crash interrupted. */
export async function completeGivingUp(run: Run): Promise<void> {
  const { ledger } = run;
  const { givingUp, halted } = run.work;
  if (givingUp) {
    await abandonTargets(run.operation, ledger, givingUp);
    await run.update({ stage: "validated", intent: undefined, givingUp: undefined });
  }
  // A validation that runs late can record a target after the work has begun, which no other step would look at.
  const isStray = ({ timeline }: Target): boolean =>
    run.work.stage === "validated" && run.clock.secondsSince(timeline[0]?.at ?? 0) >= STRAY_AFTER_SECONDS;
  const strays = ledger.pending("validating").filter((target) => halted || isStray(target));
  await inParallel(strays, (target) => ledger.refuse(target, halted ?? NO_LONGER_SELECTED));
}

/** Ends the work where it stands. The loop then finds nothing pending, and finishes. */
export async function giveUp(run: Run, { code, message }: Failure): Promise<void> {
  const failure = { code, message: brief(message) };
  await run.update({ halted: failure, error: failure, givingUp: failure });
  await completeGivingUp(run);
}
