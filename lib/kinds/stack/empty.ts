import { Busy, CallRejected } from "../../core/errors.ts";
import { isRecord } from "../../core/input/fields.ts";
import type { Member } from "../../core/ports/inventory.ts";
import type { Target } from "../../core/records/target.ts";
import { someOf } from "../../core/views/phrases.ts";
import { requireCountShown } from "../../operations/approvals/extent.ts";
import { findCluster } from "../../operations/clusters.ts";
import { lockPools, locksFor } from "../../operations/locks.ts";
import { sendChangeOnce } from "../../operations/send-once/resource.ts";
import { delegate } from "../../operations/steps/delegate.ts";
import { freePools } from "../../operations/steps/free-pools.ts";
import { removeRequest, unknownCluster } from "../../stacks/child-requests.ts";
import { subjectOf } from "../../stacks/drivers.ts";
import { fatesOf, idsOf, membersAt, type Place, placeOf } from "../../stacks/pools.ts";
import { noteCollateral } from "./leftovers.ts";
import type { StackRun } from "./stack-run.ts";

// A cloud destroys a pool's machines with the pool, whoever they belong to.

/** Keeps joins out from now until the operation ends, and waits for any that is under way. */
async function closePools({ run, stack }: StackRun, { clusterId, poolId }: Place): Promise<void> {
  const provider = run.deps.cloud(stack.account);
  const poolIds =
    poolId === undefined ? (await provider.inventory.listPools(clusterId)).map(({ id }) => id).sort() : [poolId];
  const { poolLocks = [], closedPools = [] } = run.work;
  const locks = locksFor(
    run.operation,
    poolIds.map((id) => ({ clusterId, poolId: id, mode: "exclusive" })),
  );
  const added = locks.filter(({ pool }) => !closedPools.includes(pool));
  const rival = await lockPools(run.deps.store, run.operation, locks);
  if (rival !== undefined) {
    // A pool that was closed before stays so, since its deletion may be on the way. A rival for it steps back.
    await freePools(run, added);
    throw new Busy(`the operation ${rival}, which is using the pool`);
  }
  if (added.length > 0) {
    await run.update({
      poolLocks: [...poolLocks.filter(({ pool }) => !added.some((lock) => lock.pool === pool)), ...added],
      closedPools: [...closedPools, ...added.map(({ pool }) => pool)],
    });
  }
  for (const id of poolIds) {
    if (!(await provider.membership.hasWorkInFlight(clusterId, id))) continue;
    const pause = await provider.membership.describePause?.(clusterId);
    throw new Busy(`the cloud's work on the pool ${id}${pause ? `; ${pause}` : ""}`);
  }
}

async function machinesIn(stack: StackRun, place: Place): Promise<Member[]> {
  await closePools(stack, place);
  return membersAt(stack.run.deps, stack.stack.account, place);
}

/** An autoscaler would buy a machine for each that is released. Says whether the pool has none now. */
async function isAutoscalerOff(stack: StackRun, target: Target): Promise<boolean> {
  const record = stack.record(target);
  const subject = await subjectOf(stack.run.deps, record);
  const { spec } = subject;
  if (!("autoScaling" in spec) || !spec.autoScaling?.enable) return true;
  const pausedAutoScaling = isRecord(record.spec) && "autoScaling" in record.spec ? record.spec.autoScaling : undefined;
  await stack.note(target, { pausedAutoScaling });
  const fixed = { ...subject, spec: { ...spec, autoScaling: undefined } };
  if (await sendChangeOnce(stack, target, () => stack.driver(record).update(fixed, spec))) return false;
  await stack.stackState.change(record, {
    spec: { ...(isRecord(record.spec) && record.spec), autoScaling: { enable: false } },
  });
  return true;
}

/** For a pool that stays after all. Says whether it has its autoscaler back. */
export async function isAutoscalerResumed(stack: StackRun, target: Target): Promise<boolean> {
  const record = stack.record(target);
  const resumed = {
    ...(isRecord(record.spec) && record.spec),
    autoScaling: stack.job(target).pausedAutoScaling ?? null,
  };
  const subject = await subjectOf(stack.run.deps, record, resumed);
  const { spec: paused } = await subjectOf(stack.run.deps, record);
  if (await sendChangeOnce(stack, target, () => stack.driver(record).update(subject, paused))) return false;
  await stack.stackState.change(record, { spec: resumed });
  return true;
}

function isClusterGoing({ ledger, stackState }: StackRun, clusterId: string): boolean {
  return ledger
    .pending()
    .some(
      ({ id, job }) => stackState.get(id)?.id === clusterId && ["delete", "undo", "replace"].includes(job?.task ?? ""),
    );
}

/**
 * Whether the resource can be deleted as it is. If not, a child operation is started that drains machines and takes
 * them out: those that must outlive it and, where the cluster stays, all the others. A cluster that is going gives up
 * all its kept machines before its first pool goes, while evicted pods still have somewhere to run.
 */
export async function isEmptied(stack: StackRun, target: Target): Promise<boolean> {
  const { run } = stack;
  const { account } = stack.stack;
  const record = stack.record(target);
  const place = await placeOf(run.deps, record);
  if (!place) return true;

  const { clusterId, poolId } = place;
  const clusterGoes = isClusterGoing(stack, clusterId);
  const cluster = await findCluster(run.deps, clusterId);
  const isUnused = record.state === "creating" && !cluster;
  const members = await machinesIn(stack, clusterGoes ? { clusterId } : place).catch((error: unknown) => {
    // A cluster that never came up has no pools to ask about, and nothing could be joined to it.
    if (error instanceof CallRejected && isUnused && poolId === undefined) return [];
    throw error;
  });
  const { saved, bought, prepaid, detached, released } = await fatesOf(
    run.deps,
    account,
    members,
    !clusterGoes && !isUnused,
  );
  const own = bought.filter((member) => (poolId ?? member.poolId) === member.poolId);
  if (poolId !== undefined) {
    const outliving = new Set(prepaid);
    requireCountShown(run.operation, target, idsOf(own).filter((id) => !outliving.has(id)).length);
  }
  await noteCollateral(stack, target, idsOf(own));

  const next = detached.length > 0 ? detached : released;
  if (next.length === 0) return true;
  if (!cluster) throw unknownCluster(clusterId, `${saved.length > 0 ? "detach" : "drain"} ${someOf(next)} first`);
  if (!clusterGoes && !(await isAutoscalerOff(stack, target))) return false;
  const mayEmptyCluster = clusterGoes || stack.job(target).task === "undo";
  const request = removeRequest(stack.request, clusterId, next, { mayEmptyCluster });
  await delegate(run, "removing", [target], request, next === released ? "release" : undefined);
  return false;
}
