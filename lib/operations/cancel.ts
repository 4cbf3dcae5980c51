import { type Actor, signatureOf } from "../core/config/tokens.ts";
import { Problem } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Operation, OperationEvent } from "../core/records/operation.ts";
import { hasEnded, type Source } from "../core/views/operation.ts";
import { requireRole } from "./access.ts";
import { turnDown } from "./approvals/turn-down.ts";
import { changeOperation, readOperation } from "./records.ts";

export interface Command {
  operationId: string;
  actor: Actor;
  source: Source;
}

/** Only raises a flag: stopping the execution would skip the undo. Does nothing to an operation that has ended. */
export function requestCancel(
  deps: Dependencies,
  operation: Operation,
  by: Pick<Command, "actor" | "source">,
): Promise<Operation> {
  const event: OperationEvent = {
    at: deps.clock.now(),
    type: "cancel-requested",
    message: `Cancel requested by ${signatureOf(by.actor)}`,
    actor: by.actor.name,
    source: by.source,
  };
  return changeOperation(deps.store, operation, (current) =>
    current.cancelRequested || hasEnded(current.status)
      ? current
      : { ...current, cancelRequested: true, events: [...current.events, event] },
  );
}

/** The operation that a command names, if the actor may act on it and it is nobody's child. */
export async function readForCommand(
  deps: Dependencies,
  { operationId, actor }: Command,
  verb: string,
): Promise<Operation> {
  requireRole(actor, "operator", verb);
  const operation = await readOperation(deps, actor, operationId);
  const [root] = operation.ancestors;
  if (root) throw new Problem(409, "child-operation", `${operation.id} is part of ${root}. Name that one instead.`);
  return operation;
}

export async function cancelOperation(deps: Dependencies, command: Command): Promise<Operation> {
  const { actor, source } = command;
  const found = await readForCommand(deps, command, "Cancelling");
  const error = { code: "cancelled", message: `Cancelled by ${signatureOf(actor)} before it was approved` };
  const current = await turnDown(deps, found, "cancelled", error, { actor: actor.name, source });
  const operation = await requestCancel(deps, current, command);
  if (operation.cancelRequested) return operation;
  throw new Problem(409, "already-ended", `${operation.id} has already ended: ${operation.status}.`);
}
