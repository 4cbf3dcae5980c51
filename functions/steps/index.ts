import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { STEPS, type StepName } from "../../lib/core/workflow.ts";
import { addToNodePool } from "./add-to-node-pool.ts";
import { applyLabelsAndTaints } from "./apply-labels-and-taints.ts";
import { checkPhase } from "./check-phase.ts";
import { compensate } from "./compensate.ts";
import { deliverEvent } from "./deliver-event.ts";
import { dropEvent } from "./drop-event.ts";
import { finish } from "./finish.ts";
import { handleError } from "./handle-error.ts";
import { type Handler, operationStep } from "./support/operation-step.ts";
import { validateRequest } from "./validate-request.ts";

const HANDLERS: Record<StepName, Handler> = {
  validateRequest: operationStep(validateRequest),
  addToNodePool: operationStep(addToNodePool),
  checkPhase: operationStep(checkPhase),
  applyLabelsAndTaints: operationStep(applyLabelsAndTaints),
  compensate: operationStep(compensate),
  handleError: operationStep(handleError),
  finish: operationStep(finish),
  deliverEvent,
  dropEvent,
};

export type StepHandlers = Record<StepName, (event: unknown) => Promise<unknown>>;

export function stepHandlers(deps: Dependencies): StepHandlers {
  // `fromEntries` forgets that every step is there.
  return Object.fromEntries(
    STEPS.map((step) => [step, (event: unknown) => HANDLERS[step](deps, event)]),
  ) as StepHandlers;
}
