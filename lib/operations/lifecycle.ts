import { inParallel } from "../core/batches.ts";
import { type Failure, messageOf } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import {
  aboutOperation,
  type Intent,
  type Operation,
  type OperationRecord,
  sampleOf,
  wasDestroyed,
} from "../core/records/operation.ts";
import { isUntouched, type Target, type TargetRecord } from "../core/records/target.ts";
import { hasEnded, isSuccess, type Outcome, type Phase, type Status } from "../core/views/operation.ts";
import { tally } from "../core/views/phrases.ts";
import type { Focus, WorkflowName } from "../core/workflow.ts";
import { rulesOf } from "../kinds/index.ts";
import { abandonOrder } from "../kinds/scale/still-buying.ts";
import type { Ledger } from "./ledger.ts";
import { unlockPools } from "./locks.ts";
import { changeOperation, childIdOf, publishEvents, withStatus } from "./records.ts";

export function executionName({ id, execution }: OperationRecord): string {
  return `${id}-${execution.epoch}`;
}

export function workflowOf({ config }: Dependencies, { request, clusters }: OperationRecord): WorkflowName {
  return rulesOf(request).workflow(Object.values(config.clusters).find(({ id }) => id === clusters[0]?.id));
}

/** Starts the execution of the operation's present epoch. If that fails, the tick does it. */
export async function startExecution(deps: Dependencies, operation: OperationRecord, focus?: Focus): Promise<void> {
  const input = { operationId: operation.id, epoch: operation.execution.epoch, ...(focus && { focus }) };
  try {
    await deps.engine.start(workflowOf(deps, operation), executionName(operation), input);
  } catch (error) {
    deps.log.warn("execution not started", { ...aboutOperation(operation), error: messageOf(error) });
  }
}

/** Once this is written, every earlier execution stops at its next step. */
export function withNextEpoch({ clock }: Dependencies, operation: Operation): Operation {
  const { execution, work } = operation;
  return {
    ...operation,
    execution: { ...execution, epoch: execution.epoch + 1, startedAt: clock.now() },
    work: work.idleUntil === undefined ? work : { ...work, idleUntil: undefined, waitingOn: undefined },
  };
}

/** For a command. An idle operation has no execution that could notice it, so the same write gives it one. */
export async function changeAndWake(
  deps: Dependencies,
  operation: Operation,
  change: (current: Operation) => Operation,
): Promise<Operation> {
  let wakes = false;
  const written = await changeOperation(deps.store, operation, (current) => {
    const changed = change(current);
    wakes = changed !== current && current.work.idleUntil !== undefined;
    return wakes ? withNextEpoch(deps, changed) : changed;
  });
  if (wakes) await startExecution(deps, written);
  return written;
}

/** For each kind of call: the phase of a target before it, and after it has arrived. */
export const CALL_PHASES: Record<Intent["action"], { before: Phase; after: Phase }> = {
  attach: { before: "queued", after: "joining" },
  detach: { before: "leaving", after: "detaching" },
};

export type Call = Pick<Intent, "action" | "poolId">;

/** What a target records of a call that has, or may have, arrived. The task of its last call says nothing of this one. */
export function callArrived({ action, poolId }: Call, at: number): Partial<TargetRecord> {
  const moment = action === "attach" ? { attachedAt: at } : { detachedAt: at };
  return { poolId, missingSince: undefined, taskId: undefined, ...moment };
}

/** Moves the targets of a delegation that has been decided on into its phase, under its child. */
export async function markDelegated(parent: Operation, ledger: Ledger): Promise<void> {
  const { delegation } = parent.work;
  if (!delegation) return;
  const childId = childIdOf(parent, delegation.role);
  const ids = new Set(delegation.targetIds);
  const unmarked = ledger.pending().filter((target) => ids.has(target.id) && target.childId !== childId);
  await inParallel(unmarked, (target) => ledger.advance(target, delegation.phase, { childId }));
}

/**
 * Ends every pending target without another call to the outside: refused if nothing was done to it, and needing
 * attention otherwise. A call that went unanswered counts as done. The operation's record must already be fenced.
 */
export async function abandonTargets(operation: Operation, ledger: Ledger, failure: Failure): Promise<void> {
  const { intent, stage } = operation.work;
  await abandonOrder(operation, ledger, failure);
  if (stage === "new" && ledger.all().length === 0)
    await ledger.open(rulesOf(operation.request).named(operation.request));
  await markDelegated(operation, ledger);
  await inParallel(ledger.pending(), async (pending) => {
    let target: Target = pending;
    if (intent?.instanceIds.includes(target.id) && target.phase === CALL_PHASES[intent.action].before) {
      target = await ledger.advance(target, CALL_PHASES[intent.action].after, callArrived(intent, intent.sendBy));
    }
    if (isUntouched(target)) return ledger.refuse(target, failure);
    const message = `Muster lost track of it while it was ${target.phase}. ${failure.message}`;
    return ledger.markNeedsAttention(target, { code: "unfinished", message }, target.phase);
  });
}

function statusOf({ cancelRequested, work }: Operation, all: Target[]): Status {
  if (all.some(({ outcome }) => outcome === "needs-attention")) return "needs-attention";
  if (cancelRequested) return "cancelled";
  const good = all.filter(({ outcome }) => isSuccess(outcome)).length;
  // A shrink that took other nodes in place of those that could not leave is judged by its size alone.
  const wereReplaced = work.resize?.stage === "done" && (work.resize.replacements?.flat().length ?? 0) > 0;
  if ((good === all.length || wereReplaced) && !work.error) return "succeeded";
  return good === 0 ? "failed" : "partial";
}

/** Records how the operation came out. No target may be pending. `guard` may throw to leave the record alone. */
export async function endOperation(
  deps: Dependencies,
  operation: Operation,
  ledger: Ledger,
  guard: (current: Operation) => void,
): Promise<Operation> {
  const all = ledger.all();
  const outcomes: Partial<Record<Outcome, number>> = {};
  for (const { outcome } of all) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  const ends = all.map((target) => ({ outcome: target.outcome, destroyed: wasDestroyed(target) }));
  const destroyedCount = ends.filter(({ destroyed }) => destroyed).length || undefined;

  await unlockPools(deps.store, operation.work.poolLocks ?? [], operation.work.turn);
  const ended = await changeOperation(deps.store, operation, (current) => {
    guard(current);
    if (hasEnded(current.status)) return current;
    const status = statusOf(current, all);
    const message = `Ended ${status}: ${tally(ends) || (current.work.error?.message ?? "there was nothing to do")}`;
    const sample = all.length > 0 ? sampleOf(all.map(({ id }) => id)) : current.work.sample;
    const work = { ...current.work, sample, intent: undefined, waitingOn: undefined };
    return {
      ...withStatus(deps, current, status, { message }),
      endedAt: deps.clock.now(),
      outcomes,
      destroyedCount,
      work,
    };
  });
  deps.log.info("operation ended", { ...aboutOperation(ended), reason: ended.request.reason, status: ended.status });
  await publishEvents(deps, ended);
  return ended;
}
