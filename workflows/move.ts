import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Removes machines from one pool and joins them to another, as child operations. One whose join fails goes back. */
export function move(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "leaveOldPool",
    wait: "WaitForChildren",
    check: "checkMove",
    branches: [
      { when: "toReturn", meaning: "some failed to join", step: "returnToOldPool" },
      { when: "toJoin", meaning: "some have left", step: "joinNewPool" },
      { when: "toRemove", meaning: "the canary has arrived", step: "leaveOldPool" },
    ],
  });
}
