import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/** Brings a stack in line with its template, in the order of the dependencies. On failure it deletes what it made. */
export function apply(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "createResources",
    wait: "WaitForResources",
    check: "checkStack",
    branches: [
      { when: "toCreate", meaning: "some have all they depend on", step: "createResources" },
      { when: "nodesToChange", meaning: "some nodes are due", step: "changeNodes" },
      { when: "toUpdate", meaning: "some are idle", step: "updateResources" },
      { when: "toDelete", meaning: "some are undone or pruned", step: "deleteResources" },
    ],
  });
}
