import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Scales an EMR node group: one call with the difference, a wait until the group is RUNNING, and a count. */
export function scaleGroup(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "resizeGroup",
    wait: "WaitForEmr",
    check: "checkGroup",
    branches: [{ when: "toSend", meaning: "the call has not arrived", step: "resizeGroup" }],
  });
}
