import { inParallel } from "../../core/batches.ts";
import type { Failure } from "../../core/errors.ts";
import type { Operation } from "../../core/records/operation.ts";
import type { Target } from "../../core/records/target.ts";
import { hasEnded, isSuccess } from "../../core/views/operation.ts";
import { requestCancel } from "../../operations/cancel.ts";
import { brief } from "../../operations/ledger.ts";
import { completeDelegation, readChild } from "../../operations/steps/delegate.ts";
import { reportedTargets } from "../../operations/views.ts";
import { roughSpec } from "../../stacks/drivers.ts";
import { nodeOutputs, Roster } from "../../stacks/nodes.ts";
import { concludeGone, concludeReady, fail, markNeedsAttention } from "./conclude.ts";
import type { StackRun } from "./stack-run.ts";

/** A child operation that has ended, and its targets. */
interface Ending {
  child: Operation | undefined;
  machines: Target[];
}

function failureIn({ child, machines }: Ending): Failure {
  const { id, error } = machines.find((machine) => machine.error) ?? {};
  const own = child?.work.error ?? { code: "child-failed", message: `Its child operation ended ${child?.status}.` };
  return error ? { ...error, message: `${id}: ${error.message}` } : own;
}

/** A cleanup of the parent reopens the child, and follows it again. */
function markNeedsAttentionWith(stack: StackRun, target: Target, ending: Ending): Promise<Target> {
  const { id, leftovers: [leftover] = [] } = ending.machines.find((machine) => machine.leftovers) ?? {};
  return markNeedsAttention(
    stack,
    target,
    leftover ? { ...leftover, message: `${id}: ${leftover.message}` } : failureIn(ending),
  );
}

async function afterNode(
  stack: StackRun,
  target: Target,
  { child, machines }: Ending,
  roster: Roster,
): Promise<unknown> {
  const { stackState, ledger, run } = stack;
  if (!stackState.get(target.id))
    return target.phase === "removing"
      ? concludeGone(stack, target)
      : ledger.refuse(target, failureIn({ child, machines }));
  const record = stack.record(target);
  const spec = await roughSpec(run.deps, "vke-node", record.spec);
  const own = machines.filter(({ id }) => id === spec.instanceId);
  const {
    outcome = "refused",
    hold,
    error = failureIn({ child, machines: own }),
    nodeId,
    nodeName,
    warnings,
    evicted,
  } = own[0] ?? {};
  await ledger.note(target, { nodeId, nodeName, warnings, evicted });
  if (outcome === "needs-attention" || outcome === "pending")
    return markNeedsAttentionWith(stack, target, { child, machines: own });
  // A node that somebody else has taken out meanwhile is gone all the same.
  const isGone = isSuccess(outcome) || outcome === "missing" || error.code === "node-not-found";
  if (target.phase === "removing") return isGone ? concludeGone(stack, target) : fail(stack, target, error);
  if (outcome === "refused" || outcome === "rolled-back" || outcome === "missing") {
    if (record.id === undefined) await stackState.drop(record);
    return ledger.end(target, outcome, { error });
  }
  const member = await roster.memberFor(spec);
  const outputs = member && nodeOutputs(member);
  // Only a machine that the child attached has a hold. One that was a member already is not this apply's to undo.
  const createdBy = hold === undefined ? record.createdBy : run.operation.id;
  await stackState.change(record, { createdBy, ...(outputs && { outputs, id: String(outputs.id) }) });
  return outcome === "kept" ? ledger.end(target, "kept", { error }) : concludeReady(stack, target);
}

/** After a scale, or the removal of the machines that must outlive a pool or a cluster. */
function afterPool(stack: StackRun, target: Target, ending: Ending): Promise<Target> {
  const status = ending.child?.status;
  const isScaled = target.phase === "scaling";
  if (status === "needs-attention") return markNeedsAttentionWith(stack, target, ending);
  if (status === "succeeded") {
    // The first child's time is not held against the resource. If the pool keeps needing more, the deadline ends that.
    const isRepeat = target.timeline.filter(({ phase }) => phase === target.phase).length > 1;
    const deadline = isRepeat ? stack.job(target).deadline : undefined;
    return stack.advance(target, isScaled ? "updating" : "deleting", { size: undefined, deadline, isTouched: true });
  }
  if (stack.job(target).task === "undo") return fail(stack, target, failureIn(ending));
  const wasRefused =
    !isScaled && !stack.job(target).isTouched && ending.machines.every(({ outcome }) => outcome === "refused");
  const error = failureIn(ending);
  if (!isScaled && stack.job(target).pausedAutoScaling !== undefined)
    return stack.advance(target, "deleting", { keptFor: { code: error.code, message: brief(error.message) } });
  return stack.ledger.end(target, wasRefused ? "refused" : "kept", { error });
}

function shouldCancel(stack: StackRun, target: Target): boolean {
  const { operation, work } = stack.run;
  if (stack.job(target).task === "undo") return false;
  return operation.cancelRequested || (work.halted !== undefined && stack.rollsBack && target.phase === "joining");
}

async function followChild(stack: StackRun, childId: string, targets: Target[]): Promise<void> {
  const { deps, operation } = stack.run;
  const child = await readChild(stack.run, childId);
  if (child && targets.some((target) => shouldCancel(stack, target))) await requestCancel(deps, child, operation);
  const machines = child ? await reportedTargets(deps.store, child) : [];
  if (child && !hasEnded(child.status)) {
    const busy = machines.find(({ outcome }) => outcome === "pending");
    const waitingOn = child.work.waitingOn ?? `${childId}${busy ? `, where ${busy.id} is ${busy.phase}` : ""}`;
    return void (await inParallel(targets, (target) => stack.ledger.note(target, { waitingOn })));
  }
  const ending = { child, machines };
  const roster = new Roster(
    deps,
    stack.stack.account,
    machines.map(({ id }) => id),
  );
  await stack.each(
    targets,
    (target) => (stack.isNode(target) ? afterNode(stack, target, ending, roster) : afterPool(stack, target, ending)),
    (_, target, failure) => markNeedsAttention(stack, target, failure),
  );
}

/** Shows each child operation's progress, and takes in the results of those that have ended. */
export async function followStackChildren(stack: StackRun): Promise<void> {
  await completeDelegation(stack.run);
  const delegated = stack.ledger.pending("joining", "configuring", "removing", "scaling");
  await inParallel(new Set(delegated.map(({ childId = "" }) => childId)), (id) =>
    followChild(
      stack,
      id,
      delegated.filter(({ childId }) => childId === id),
    ),
  );
}
