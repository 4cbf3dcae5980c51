import { standbyRequest } from "../../../lib/operations/scale/child-requests.ts";
import { delegate } from "../support/children.ts";
import type { Run, StepResult } from "../support/run.ts";
import { toJoin } from "./stages.ts";

/** Starts the join of the chosen standby machines. */
export async function joinStandby(run: Run): Promise<StepResult> {
  const { pool } = run.work;
  const targets = toJoin(run);
  const ids = targets.map(({ id }) => id);
  if (pool) await delegate(run, "joining", targets, standbyRequest(run.request("scale"), pool.id, ids));
  return {};
}
