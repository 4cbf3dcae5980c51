import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { STEPS, type StepName } from "../../lib/core/workflow.ts";
import { abandonCommand, answerCommand } from "../chat/answer-command.ts";
import { chatStep } from "../chat/exchanges.ts";
import { sendReply } from "../chat/send-reply.ts";
import { addToNodePool } from "./add-to-node-pool.ts";
import { adoptNodes } from "./adopt-nodes.ts";
import { applyLabelsAndTaints } from "./apply-labels-and-taints.ts";
import { buyNodes } from "./buy-nodes.ts";
import { changeNodes } from "./change-nodes.ts";
import { checkConfiguration } from "./check-configuration.ts";
import { checkGroup } from "./check-group.ts";
import { checkMove } from "./check-move.ts";
import { checkPhase } from "./check-phase.ts";
import { checkRemoval } from "./check-removal.ts";
import { checkScale } from "./check-scale.ts";
import { checkStack } from "./check-stack.ts";
import { compensate } from "./compensate.ts";
import { configureNodes } from "./configure-nodes.ts";
import { createResources } from "./create-resources.ts";
import { deleteResources } from "./delete-resources.ts";
import { deliverEvent } from "./deliver-event.ts";
import { detachNodes } from "./detach-nodes.ts";
import { drainNodes } from "./drain-nodes.ts";
import { dropEvent } from "./drop-event.ts";
import { finish } from "./finish.ts";
import { handleError } from "./handle-error.ts";
import { joinNewPool } from "./join-new-pool.ts";
import { joinStandby } from "./join-standby.ts";
import { leaveOldPool } from "./leave-old-pool.ts";
import { removeNodes } from "./remove-nodes.ts";
import { resizeGroup } from "./resize-group.ts";
import { restoreNodes } from "./restore-nodes.ts";
import { returnToOldPool } from "./return-to-old-pool.ts";
import { settleSize } from "./settle-size.ts";
import { type Handler, operationStep } from "./support/operation-step.ts";
import { updateResources } from "./update-resources.ts";
import { validateRequest } from "./validate-request.ts";

const HANDLERS: Record<StepName, Handler> = {
  validateRequest: operationStep(validateRequest),
  addToNodePool: operationStep(addToNodePool),
  checkPhase: operationStep(checkPhase),
  applyLabelsAndTaints: operationStep(applyLabelsAndTaints),
  compensate: operationStep(compensate),
  drainNodes: operationStep(drainNodes),
  checkRemoval: operationStep(checkRemoval),
  detachNodes: operationStep(detachNodes),
  restoreNodes: operationStep(restoreNodes),
  configureNodes: operationStep(configureNodes),
  checkConfiguration: operationStep(checkConfiguration),
  leaveOldPool: operationStep(leaveOldPool),
  checkMove: operationStep(checkMove),
  joinNewPool: operationStep(joinNewPool),
  returnToOldPool: operationStep(returnToOldPool),
  joinStandby: operationStep(joinStandby),
  checkScale: operationStep(checkScale),
  buyNodes: operationStep(buyNodes),
  adoptNodes: operationStep(adoptNodes),
  removeNodes: operationStep(removeNodes),
  settleSize: operationStep(settleSize),
  resizeGroup: operationStep(resizeGroup),
  checkGroup: operationStep(checkGroup),
  checkStack: operationStep(checkStack),
  createResources: operationStep(createResources),
  updateResources: operationStep(updateResources),
  deleteResources: operationStep(deleteResources),
  changeNodes: operationStep(changeNodes),
  handleError: operationStep(handleError),
  finish: operationStep(finish),
  deliverEvent,
  dropEvent,
  answerCommand: chatStep(answerCommand),
  abandonCommand: chatStep(abandonCommand),
  sendReply: chatStep(sendReply),
};

export type StepHandlers = Record<StepName, (event: unknown) => Promise<unknown>>;

export function stepHandlers(deps: Dependencies): StepHandlers {
  // `fromEntries` forgets that every step is there.
  return Object.fromEntries(
    STEPS.map((step) => [step, (event: unknown) => HANDLERS[step](deps, event)]),
  ) as StepHandlers;
}
