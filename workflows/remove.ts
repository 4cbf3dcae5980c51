import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Cordons and drains nodes, a few at a time, and detaches each that is empty. One that will not drain is put back. */
export function remove(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "drainNodes",
    wait: "WaitForPodsAndCloud",
    check: "checkRemoval",
    branches: [
      { when: "toRestore", meaning: "some will not drain", step: "restoreNodes" },
      { when: "toDetach", meaning: "some are empty", step: "detachNodes" },
      { when: "toDrain", meaning: "some have pods", step: "drainNodes" },
    ],
  });
}
