import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Adds machines to a pool, waits for each to be Running, labels and taints it, and undoes those that fail. */
export function join(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "addToNodePool",
    wait: "WaitForRunning",
    check: "checkPhase",
    branches: [
      { when: "toConfigure", meaning: "some are Running", step: "applyLabelsAndTaints" },
      { when: "toUndo", meaning: "some failed", step: "compensate" },
      { when: "toAttach", meaning: "next wave", step: "addToNodePool" },
    ],
  });
}
