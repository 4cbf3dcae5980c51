import { inParallel } from "../../../lib/core/batches.ts";
import { lockInstance } from "../../../lib/operations/instance-locks.ts";
import { adoptionRequest } from "../../../lib/operations/scale/child-requests.ts";
import { delegate } from "../support/children.ts";
import type { Run, StepResult } from "../support/run.ts";
import { toAdopt } from "./stages.ts";

/** Gives the machines that the cloud has just bought a join of their own: the same wait, hold, labels and taints. */
export async function adoptNodes(run: Run): Promise<StepResult> {
  const { pool } = run.work;
  const targets = toAdopt(run);
  const ids = targets.map(({ id }) => id);
  // Should another operation have one already, the child says so.
  await inParallel(ids, (id) => lockInstance(run.deps, run.operation, run.cluster, id));
  if (pool) await delegate(run, "joining", targets, adoptionRequest(run.request("scale"), pool, ids), "adopt");
  return {};
}
