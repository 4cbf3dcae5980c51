import type { Failure } from "../../../lib/core/errors.ts";
import { abandonTargets } from "../../../lib/operations/end.ts";
import { brief } from "../../../lib/operations/ledger.ts";
import type { Run } from "./run.ts";

/** Ends the work where it stands. The loop then finds nothing pending, and finishes. */
export async function giveUp(run: Run, { code, message }: Failure): Promise<void> {
  const failure = { code, message: brief(message) };
  await run.update({ halted: failure, error: failure });
  await abandonTargets(run.operation, run.ledger, failure);
  await run.update({ stage: "validated", intent: undefined });
}
