import { messageOf } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Operation, OperationRecord } from "../core/records/operation.ts";
import { rulesOf } from "./kinds.ts";

export function executionName({ id, execution }: OperationRecord): string {
  return `${id}-${execution.epoch}`;
}

/** Starts the execution of the operation's present epoch. If that fails, the tick does it. */
export async function startExecution(deps: Dependencies, operation: OperationRecord): Promise<void> {
  const input = { operationId: operation.id, epoch: operation.execution.epoch };
  try {
    await deps.engine.start(rulesOf(operation.request).workflow, executionName(operation), input);
  } catch (error) {
    deps.log.warn("execution not started", { operationId: operation.id, error: messageOf(error) });
  }
}

/** Once this is written, every earlier execution stops at its next step. */
export function withNextEpoch({ clock }: Dependencies, operation: Operation): Operation {
  const { execution } = operation;
  return { ...operation, execution: { ...execution, epoch: execution.epoch + 1, startedAt: clock.now() } };
}
