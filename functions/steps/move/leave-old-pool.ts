import { removalRequest } from "../../../lib/operations/move/child-requests.ts";
import { delegate } from "../support/children.ts";
import type { Run, StepResult } from "../support/run.ts";
import { toRemove } from "./stages.ts";

/** Starts the removal of the machines whose turn has come. */
export async function leaveOldPool(run: Run): Promise<StepResult> {
  const targets = toRemove(run);
  await delegate(
    run,
    "removing",
    targets,
    removalRequest(
      run.request("move"),
      targets.map(({ id }) => id),
    ),
  );
  return { waitSeconds: 5 };
}
