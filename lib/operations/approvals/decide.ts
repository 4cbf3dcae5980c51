import type { Actor } from "../../core/config/tokens.ts";
import { Problem } from "../../core/errors.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import { type Extent, isDestructive, type Operation } from "../../core/records/operation.ts";
import type { Agreement, Rejection } from "../../core/requests/agreement.ts";
import type { Plan } from "../../core/views/plan.ts";
import { authorize } from "../access.ts";
import { type Command, readForCommand } from "../cancel.ts";
import { startExecution } from "../lifecycle.ts";
import { planRequest, requireSamePlan } from "../plan.ts";
import { changeOperation, publishEvents, signed, withStatus } from "../records.ts";
import { requireApprover } from "./approvers.ts";
import { excessOver, extentShown, rulesFor } from "./extent.ts";
import { expireIfOverdue, turnDown } from "./turn-down.ts";

function notWaiting({ id, status, approval, work }: Operation): Problem {
  const story = approval?.grant ? `${approval.grant.by} approved it` : (work.error?.message ?? `It is ${status}`);
  return new Problem(409, "not-awaiting-approval", `${id} is not waiting for approval. ${story.replace(/\.?$/, ".")}`);
}

export async function requireMayApprove(deps: Dependencies, operation: Operation, actor: Actor): Promise<void> {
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

/** What the operation would do if it were approved now. Its digest is that of its request's own plan. */
export async function planApproval(deps: Dependencies, operation: Operation, actor: Actor): Promise<Plan> {
  const { status, request, approval } = operation;
  if (status !== "awaiting-approval") throw notWaiting(operation);
  const plan = await planRequest(deps, actor, request);
  const excess = approval?.extent && excessOver(approval.extent, plan);
  const outdated = excess && {
    code: "approval-outdated",
    message: `This is more than was asked for: ${excess}. Reject it, and ask again.`,
  };
  return { ...plan, verb: "approve", error: plan.error ?? (outdated || undefined), approvalRequired: false };
}

/** An approver's plan can narrow what was asked for, and never widen it: whoever asked has seen no more. */
async function extentAgreed(
  deps: Dependencies,
  operation: Operation,
  actor: Actor,
  planDigest: string,
): Promise<Extent> {
  const plan = await planApproval(deps, operation, actor);
  requireSamePlan(plan, planDigest);
  if (plan.error) throw new Problem(409, plan.error.code, plan.error.message);
  return extentShown(plan);
}

/**
 * Lets the operation run; its first step checks everything afresh. Without a `planDigest`, what is approved is what
 * the request came to when it was made. The approver may safely repeat this.
 */
export async function approveOperation(deps: Dependencies, command: Command & Agreement): Promise<Operation> {
  const { actor, source, planDigest } = command;
  const operation = await expireIfOverdue(deps, await readForCommand(deps, command, "Approving"));
  const isWaiting = operation.status === "awaiting-approval";
  if (isWaiting) await requireMayApprove(deps, operation, actor);
  // A copy of this call may have started the work meanwhile, and so changed the plan.
  const unlessDecided = async (error: unknown): Promise<undefined> => {
    if ((await readForCommand(deps, command, "Approving")).status === "awaiting-approval") throw error;
  };
  const extent =
    isWaiting &&
    planDigest !== undefined &&
    (await extentAgreed(deps, operation, actor, planDigest).catch(unlessDecided));

  const at = deps.clock.now();
  const details = { message: signed("Approved", command), actor: actor.name, source };
  const approved = await changeOperation(deps.store, operation, (current) => {
    if (current.status !== "awaiting-approval") return current;
    return {
      ...withStatus(deps, current, "running", details),
      approval: { ...current.approval, ...(extent && { extent }), grant: { by: actor.name, at, source } },
      execution: { ...current.execution, startedAt: at },
    };
  });
  if (approved.approval?.grant?.by !== actor.name) throw notWaiting(approved);
  if (approved.status === "running") await Promise.all([startExecution(deps, approved), publishEvents(deps, approved)]);
  return approved;
}

/** Whoever may cancel an operation may reject it. */
export async function rejectOperation(deps: Dependencies, command: Command & Rejection): Promise<Operation> {
  const { actor, source } = command;
  const operation = await readForCommand(deps, command, "Rejecting");
  const error = { code: "rejected", message: signed("Rejected", command) };
  const ended = await turnDown(deps, operation, "rejected", error, { actor: actor.name, source });
  if (ended.status !== "rejected") throw notWaiting(ended);
  return ended;
}
