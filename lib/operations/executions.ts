import { messageOf } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Operation, OperationRecord } from "../core/records/operation.ts";
import type { WorkflowName } from "../core/workflow.ts";
import { rulesOf } from "./kinds.ts";

export function executionName({ id, execution }: OperationRecord): string {
  return `${id}-${execution.epoch}`;
}

export function workflowOf({ config }: Dependencies, { request, clusters }: OperationRecord): WorkflowName {
  const isOnEmr = Object.values(config.clusters).some(({ id, type }) => id === clusters[0]?.id && type === "emr");
  return request.kind === "scale" && isOnEmr ? "scaleGroup" : rulesOf(request).workflow;
}

/** Starts the execution of the operation's present epoch. If that fails, the tick does it. */
export async function startExecution(deps: Dependencies, operation: OperationRecord): Promise<void> {
  const input = { operationId: operation.id, epoch: operation.execution.epoch };
  try {
    await deps.engine.start(workflowOf(deps, operation), executionName(operation), input);
  } catch (error) {
    deps.log.warn("execution not started", { operationId: operation.id, error: messageOf(error) });
  }
}

/** Once this is written, every earlier execution stops at its next step. */
export function withNextEpoch({ clock }: Dependencies, operation: Operation): Operation {
  const { execution } = operation;
  return { ...operation, execution: { ...execution, epoch: execution.epoch + 1, startedAt: clock.now() } };
}
