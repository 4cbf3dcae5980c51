import { inParallel } from "../core/batches.ts";
import { AccessDenied, CallRejected, CheckFailed } from "../core/errors.ts";
import type { Member } from "../core/ports/inventory.ts";
import type { HostAccess } from "../core/ports/provider.ts";
import type { ReleaseOrder } from "../core/ports/scaling.ts";
import { workerOf } from "../core/ports/traits.ts";
import type { Target, TargetRecord } from "../core/records/target.ts";
import { loginFor, requireOwnKubeconfig, requireScaling } from "../operations/preconditions.ts";
import { bisect, exceptUnanswered, sendBatchOnce } from "../operations/send-once/membership.ts";
import { maySend } from "../operations/send-once/protocol.ts";
import { backoff, type Run } from "../operations/steps/run.ts";
import { concludeDepartures } from "./conclude-departures.ts";
import { advanceWork, aside, isTakenOver, membersOf, TaskReader } from "./members.ts";
import { reasonsToSpare } from "./origin.ts";
import { noteLineMoving } from "./pool-queue.ts";
import { startRestoring } from "./restore.ts";

/** A cloud takes no detach while a node installs, and may be slow to give up on one that never comes up. */
export const LEAVE_WITHIN_SECONDS = 3600;

/** Puts a member in line to be detached. With an `error` that is an undo; without, a removal. */
export function startLeaving(run: Run, target: Target, changes: Partial<TargetRecord>): Promise<Target> {
  return run.ledger.advance(target, "leaving", { deadline: run.clock.in(LEAVE_WITHIN_SECONDS), ...changes });
}

export function readyToDetach(run: Run): Target[] {
  // A cancel stops a removal that has not been sent yet. It never stops an undo.
  const isWanted = ({ error, detachedAt }: Target): boolean =>
    !run.operation.cancelRequested || Boolean(error ?? detachedAt);
  return maySend(run) ? run.ledger.pending("leaving").filter((target) => target.canDetach && isWanted(target)) : [];
}

/** Destroys the machines of a batch. Whose each one is, is the last thing to be read before the call. */
async function release(run: Run, batch: Target[], order: ReleaseOrder): Promise<void> {
  const scaling = requireScaling(run.provider);
  const spare = async (): Promise<boolean> => {
    const reasons = await reasonsToSpare(run.deps, run.cluster, order.members);
    await inParallel(batch, async (target) => {
      const reason = reasons.get(target.id);
      if (reason) await startRestoring(run, target, reason);
    });
    return reasons.size > 0;
  };
  if (scaling.prepareRelease) {
    if (await spare()) return;
    run.requireFresh();
    await scaling.prepareRelease(order);
  }
  if (await spare()) return;
  await sendBatchOnce(run, { action: "detach", poolId: order.pool.id, batch }, (guard) =>
    scaling.release(order, guard),
  );
}

/** What a request may say about logging in to the machines that leave. */
type Access = HostAccess & { keyPair?: string };

/** Narrows a batch to the targets that may still go, just before the call. */
type LastLook = (batch: Target[]) => Promise<Target[]>;

async function detachBatch(
  run: Run,
  candidates: Target[],
  poolId: string,
  access: Access,
  lastLook?: LastLook,
): Promise<void> {
  const { provider, cluster, ledger, operation } = run;
  const pool = (await provider.inventory.listPools(cluster.id)).find(({ id }) => id === poolId);
  const listed = await membersOf(run, candidates);
  const isDetachable = (target: Target): boolean => {
    const member = listed.get(target.id);
    return pool !== undefined && member?.canDetach === true && !isTakenOver(run, target, member);
  };
  const others = candidates.filter((target) => !isDetachable(target));
  await inParallel(others, (target) => ledger.note(target, { canDetach: false }));
  const detachable = candidates.filter(isDetachable);
  // Before the last look, which would find nothing to drain in another cluster.
  const wrongCluster = await requireOwnKubeconfig(run.deps, cluster).catch((error: unknown) => {
    if (error instanceof CheckFailed) return error;
    throw error;
  });
  const batch = lastLook && !wrongCluster ? await lastLook(detachable) : detachable;
  if (!pool || batch.length === 0) return;

  const members = batch.flatMap(({ id }) => listed.get(id) ?? []);
  try {
    if (wrongCluster) throw new AccessDenied(wrongCluster.message);
    if (operation.mandate === "release") return await release(run, batch, { cluster, pool, members });
    const login = await loginFor(run.deps, cluster, access.keyPair);
    await sendBatchOnce(run, { action: "detach", poolId, batch }, () =>
      provider.membership.detach({
        cluster,
        pool,
        members,
        login,
        operationId: operation.id,
        hostKeys: access.hostKeys,
        unreachable: access.unreachable || run.work.unreachable,
      }),
    );
  } catch (error) {
    if (!(error instanceof CallRejected || error instanceof AccessDenied)) throw error;
    const leftover = { code: "detach-refused", message: `The machine is still in its pool. ${error.message}` };
    await inParallel(await bisect(run, batch, error), (target) =>
      // A removal that the cloud will not begin can still be taken back.
      (target.error ?? target.detachedAt)
        ? ledger.markNeedsAttention(target, leftover, "leaving")
        : startRestoring(run, target, leftover),
    );
  }
}

/** Detaches one batch of those that are ready, all of one pool. It keeps the machines, unless it is to release them. */
export async function detachNext(run: Run, access: Access, lastLook?: LastLook): Promise<void> {
  const ready = readyToDetach(run);
  const poolId = ready[0]?.poolId;
  if (poolId === undefined) return;
  const size = Math.min(run.provider.traits.detachBatch, run.work.batchLimit ?? ready.length);
  await detachBatch(run, ready.filter((target) => target.poolId === poolId).slice(0, size), poolId, access, lastLook);
}

export const TAKEN_OVER = {
  code: "taken-over",
  message:
    "Somebody else has moved or rejoined this machine meanwhile, so Muster left it alone. Check its node by hand.",
};

/** Why a detach that has had time to show has failed, if it has. */
async function detachFailure(tasks: TaskReader, target: Target, member: Member): Promise<string | undefined> {
  const reported = await tasks.failure(target);
  if (reported !== undefined) return reported;
  if (member.detachFailed) return member.reason ?? member.cloudState;
  // Some clouds tell only in the call's task, whose id is lost with the reply.
  const isDropped = target.taskId === undefined && member.phase !== "Deleting" && !(await tasks.isAtWork(target));
  return isDropped ? `it is ${member.cloudState}, and the cloud has stopped working on it` : undefined;
}

async function watchMember(run: Run, tasks: TaskReader, target: Target, member: Member): Promise<unknown> {
  const { ledger, clock, provider } = run;
  if (isTakenOver(run, target, member)) return ledger.markNeedsAttention(target, TAKEN_OVER, undefined);
  const { nodeId, nodeName = target.nodeName, canDetach, cloudState } = member;
  const seen = { nodeId, nodeName, canDetach, missingSince: undefined };

  if (target.phase === "leaving") {
    const obstacle = canDetach ? run.work.waitingOn : `the cloud, which detaches no node that is ${cloudState}`;
    const waitingOn = obstacle && (await tasks.explain(target, obstacle));
    return ledger.note(target, { ...seen, waitingOn });
  }
  // Until the list has caught up, a failure that it shows may be that of an earlier attempt.
  const hasSettled = clock.secondsSince(target.detachedAt ?? 0) >= provider.traits.settleSeconds;
  const failure = hasSettled && (await detachFailure(tasks, target, member));
  if (!failure) {
    const waitingOn = await tasks.explain(
      target,
      `the ${workerOf(provider.traits)} to finish detaching it${aside(member.reason)}`,
    );
    return ledger.note(target, { ...seen, waitingOn });
  }
  const message = `The machine is still in its pool: the ${workerOf(provider.traits)} could not detach it (${failure}).`;
  return ledger.markNeedsAttention(target, { code: "detach-failed", message }, "leaving");
}

function giveUpOverdue(run: Run, target: Target): Promise<Target> {
  const message = `The machine has not left its pool in time. Muster was waiting on ${target.waitingOn ?? run.work.waitingOn ?? "the cloud"}.`;
  // Sent again, a detach that is under way could reinstall twice. A cleanup only watches it, unless it fails.
  return run.ledger.markNeedsAttention(target, { code: "detach-overdue", message }, target.phase);
}

/** Follows targets that are on their way out of a pool, for an undo or a removal. Returns when to look again. */
export async function watchDepartures(run: Run, selector?: string): Promise<number> {
  const { ledger, clock } = run;
  const departing = (): Target[] => exceptUnanswered(run, ledger.pending("leaving", "detaching"));
  if (await noteLineMoving(run)) {
    if (!ledger.isWhole) await ledger.widen();
    await inParallel(ledger.pending("leaving"), (target) =>
      ledger.note(target, { deadline: clock.in(LEAVE_WITHIN_SECONDS) }),
    );
  }
  const watched = departing();
  const interval = Math.min(
    60,
    ...watched.map(({ timeline }) => backoff(run, timeline.at(-1)?.at, run.provider.traits.pollSeconds ?? 5, 60)),
  );
  const isUrgent = watched.some(({ canDetach, deadline }) => canDetach === undefined || clock.hasPassed(deadline));
  if (watched.length === 0 || !(isUrgent || run.isDue("departures", interval))) return interval;

  await advanceWork(run, watched);
  const members = await membersOf(run, watched);
  run.mark("departures");
  const tasks = new TaskReader(run);
  const gone = await inParallel(watched, async (target) => {
    const member = members.get(target.id);
    if (member) return watchMember(run, tasks, target, member).then(() => []);
    await ledger.note(target, { canDetach: false });
    // A detach was sent for a listed member, so its absence is news and not lag.
    const hasLeft = target.phase === "detaching" ? !(await tasks.isAtWork(target)) : await tasks.isSurelyAbsent(target);
    if (hasLeft) return [ledger.current(target)];
    await ledger.note(target, {
      waitingOn: await tasks.explain(target, `the ${workerOf(run.provider.traits)} to confirm that it has left`),
    });
    return [];
  });
  await concludeDepartures(run, gone.flat(), selector);

  const overdue = departing().filter(({ deadline }) => clock.hasPassed(deadline));
  await inParallel(overdue, (target) => giveUpOverdue(run, target));
  return interval;
}
