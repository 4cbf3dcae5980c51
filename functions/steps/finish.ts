import { Conflict } from "../../lib/core/errors.ts";
import { endOperation } from "../../lib/operations/end.ts";
import type { Run, StepResult } from "./support/run.ts";

export async function finish(run: Run): Promise<StepResult> {
  if (run.ledger.pending().length > 0) throw new Conflict(`${run.operation.id} still has pending targets`);
  const { status } = await endOperation(run.deps, run.operation, run.ledger, run.requireOwnEpoch);
  return { status };
}
