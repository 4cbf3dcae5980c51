import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Deletes a stack's resources, last made first. Machines that were handed over are detached before their pool goes. */
export function destroy(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "changeNodes",
    wait: "WaitForDeletion",
    check: "checkStack",
    branches: [
      { when: "nodesToChange", meaning: "some nodes are due", step: "changeNodes" },
      { when: "toDelete", meaning: "some are no longer needed", step: "deleteResources" },
    ],
  });
}
