import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Changes members' labels, taints and cordon. A node that does not take the change gets its earlier values back. */
export function configure(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "configureNodes",
    wait: "WaitForKubernetes",
    check: "checkConfiguration",
    branches: [
      { when: "toRestore", meaning: "some failed", step: "restoreNodes" },
      { when: "toConfigure", meaning: "some remain", step: "configureNodes" },
    ],
  });
}
