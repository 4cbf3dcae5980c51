import { inParallel } from "../../../lib/core/batches.ts";
import type { Failure } from "../../../lib/core/errors.ts";
import { abandonTargets } from "../../../lib/operations/end.ts";
import { brief } from "../../../lib/operations/ledger.ts";
import type { Run } from "./run.ts";

/** Every step starts with this, so that a crash cannot leave an operation given up by half. */
export async function completeGivingUp(run: Run): Promise<void> {
  const { ledger } = run;
  const { givingUp, halted } = run.work;
  if (givingUp) {
    await abandonTargets(run.operation, ledger, givingUp);
    await run.update({ stage: "validated", intent: undefined, givingUp: undefined });
  }
  // A validation that runs late can record a target after that, which no other step would look at.
  if (halted) await inParallel(ledger.pending("validating"), (target) => ledger.refuse(target, halted));
}

/** Ends the work where it stands. The loop then finds nothing pending, and finishes. */
export async function giveUp(run: Run, { code, message }: Failure): Promise<void> {
  const failure = { code, message: brief(message) };
  await run.update({ halted: failure, error: failure, givingUp: failure });
  await completeGivingUp(run);
}
