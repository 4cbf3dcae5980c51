import { signatureOf } from "../../core/config/tokens.ts";
import { Problem } from "../../core/errors.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import { isDestructive } from "../../core/records/approval.ts";
import type { Operation } from "../../core/records/operation.ts";
import type { Rejection } from "../../core/requests/rejection.ts";
import { authorize } from "../access.ts";
import { type Command, readForCommand } from "../cancel.ts";
import { announce, withStatus } from "../events.ts";
import { startExecution } from "../executions.ts";
import { changeOperation } from "../records.ts";
import { requireApprover } from "./approvers.ts";
import { rulesFor } from "./extent.ts";
import { expireIfOverdue, turnDown } from "./turn-down.ts";

function notWaiting({ id, status, approval, work }: Operation): Problem {
  const story = approval?.grant ? `${approval.grant.by} approved it` : (work.error?.message ?? `It is ${status}`);
  return new Problem(409, "not-awaiting-approval", `${id} is not waiting for approval. ${story.replace(/\.?$/, ".")}`);
}

async function requireMayApprove(deps: Dependencies, operation: Operation, { actor }: Command): Promise<void> {
  const { request, approval } = operation;
  const rules = approval?.extent ? rulesFor(deps.config, operation, approval.extent) : [];
  requireApprover(deps.config, rules, operation.actor, actor);
  // Nobody may allow what they could not ask for.
  await authorize(deps, actor, request);
  if (actor.isWeaklyAuthenticated && approval?.extent && isDestructive(approval.extent)) {
    const message = `This wipes or removes, so it cannot be approved from here. Run: muster approve ${operation.id}`;
    throw new Problem(403, "approve-elsewhere", message);
  }
}

/** Lets the operation run; its first step checks everything afresh. The approver may safely repeat this. */
export async function approveOperation(deps: Dependencies, command: Command): Promise<Operation> {
  const { actor, source } = command;
  const operation = await expireIfOverdue(deps, await readForCommand(deps, command, "Approving"));
  if (operation.status === "awaiting-approval") await requireMayApprove(deps, operation, command);

  const at = deps.clock.now();
  const details = { message: `Approved by ${signatureOf(actor)}`, actor: actor.name, source };
  const approved = await changeOperation(deps.store, operation, (current) => {
    if (current.status !== "awaiting-approval") return current;
    return {
      ...withStatus(deps, current, "running", details),
      approval: { ...current.approval, grant: { by: actor.name, at, source } },
      execution: { ...current.execution, startedAt: at },
    };
  });
  if (approved.approval?.grant?.by !== actor.name) throw notWaiting(approved);
  if (approved.status === "running") await Promise.all([startExecution(deps, approved), announce(deps, approved)]);
  return approved;
}

/** Whoever may cancel an operation may reject it. */
export async function rejectOperation(deps: Dependencies, command: Command & Rejection): Promise<Operation> {
  const { actor, source, reason } = command;
  const operation = await readForCommand(deps, command, "Rejecting");
  const error = { code: "rejected", message: `Rejected by ${signatureOf(actor)}${reason ? `: ${reason}` : ""}` };
  const ended = await turnDown(deps, operation, "rejected", error, { actor: actor.name, source });
  if (ended.status !== "rejected") throw notWaiting(ended);
  return ended;
}
