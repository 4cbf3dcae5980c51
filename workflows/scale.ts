import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { Kit } from "./parts/kit.ts";
import { operationLoop } from "./parts/operation.ts";

/**
 * Brings a pool to a size. The chosen machines join or leave, as child operations; the cloud supplies the rest, and
 * each node that it buys gets a join too; then whatever it did not supply is taken back.
 */
export function scale(kit: Kit): IChainable {
  return operationLoop(kit, {
    first: "joinStandby",
    wait: "WaitForNodes",
    check: "checkScale",
    branches: [
      { when: "toAdopt", meaning: "some were bought", step: "adoptNodes" },
      { when: "toJoin", meaning: "some are on standby", step: "joinStandby" },
      { when: "toRemove", meaning: "some are to go", step: "removeNodes" },
      { when: "toBuy", meaning: "the chosen are done", step: "buyNodes" },
      { when: "toSettle", meaning: "no more will come", step: "settleSize" },
    ],
  });
}
