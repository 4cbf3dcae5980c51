import { inParallel } from "../core/batches.ts";
import type { Cluster } from "../core/config/clusters.ts";
import { Conflict, type Failure } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Store } from "../core/ports/store.ts";
import { instanceLocks, machineKey, type PoolLock, poolLocks } from "../core/records/machines.ts";
import { type Operation, operationKey, operations } from "../core/records/operation.ts";
import { targets } from "../core/records/target.ts";
import { type PoolClaim, refusalsById, type Selection } from "./kind.ts";

export function cleanupCommand(operationId: string): string {
  return `muster cleanup ${operationId}`;
}

/** Why the operation that a lock points at still holds the machine, if it does. One on another cluster goes unnamed. */
async function stillHeld(
  store: Store,
  operationId: string,
  cluster: Cluster,
  instanceId: string,
): Promise<Failure | undefined> {
  const key = { partition: operationId, sort: instanceId };
  const target = await store.get(targets, key);
  if (target?.outcome !== "pending" && target?.outcome !== "needs-attention") return undefined;
  const holder = await store.get(operations, operationKey(operationId));
  const isElsewhere = holder?.clusters.every(({ id }) => id !== cluster.id);
  if (target.outcome === "pending") {
    if (target.isUnlocked) return undefined;
    // A validation that ran late can record a target for an operation that has ended, which no step will end.
    if (holder?.status !== "running") {
      // Or the holder has ended between the two reads, and perhaps left the machine needing attention.
      const hasChanged = (await store.get(targets, key))?.revision !== target.revision;
      return hasChanged ? stillHeld(store, operationId, cluster, instanceId) : undefined;
    }
    const message = isElsewhere
      ? "An operation on another cluster is working on this machine. Wait for it."
      : `The operation ${operationId} is working on this machine. Wait for it, or cancel it.`;
    return { code: "locked", message };
  }
  const message = isElsewhere
    ? "An operation on another cluster left this machine needing attention. Its operators can clean it up."
    : `An earlier operation left this machine needing attention. Run: ${cleanupCommand(operationId)}`;
  return { code: "quarantined", message };
}

export async function lastHolder(
  deps: Dependencies,
  cluster: Cluster,
  instanceId: string,
): Promise<string | undefined> {
  const key = { partition: machineKey(deps.config, cluster, instanceId), sort: "-" };
  return (await deps.store.get(instanceLocks, key))?.operationId;
}

/** Why a new operation could not have the machine now, if it could not. */
export async function peekLock(deps: Dependencies, cluster: Cluster, instanceId: string): Promise<Failure | undefined> {
  const holder = await lastHolder(deps, cluster, instanceId);
  return holder === undefined ? undefined : stillHeld(deps.store, holder, cluster, instanceId);
}

/** The same for all that a request would lock, by instance id. */
export async function peekLocks(
  deps: Dependencies,
  { cluster, instanceIds }: Selection,
): Promise<Map<string, Failure>> {
  return refusalsById(instanceIds, cluster ? await inParallel(instanceIds, (id) => peekLock(deps, cluster, id)) : []);
}

/** Takes the machine, or says why not. The operation's target must be in the store first. */
export async function lockInstance(
  { store, config }: Dependencies,
  operation: Operation,
  cluster: Cluster,
  instanceId: string,
): Promise<Failure | undefined> {
  const lock = { machine: machineKey(config, cluster, instanceId), operationId: operation.id };
  if (await store.create(instanceLocks, lock)) return undefined;

  const existing = await store.get(instanceLocks, instanceLocks.key(lock));
  if (!existing) throw new Conflict(`The lock on ${instanceId} changed while it was being taken`);
  // Its own lock is written again too: a rival may have just seen the target unlocked, and must then lose its write.
  const refusal =
    existing.operationId === operation.id
      ? undefined
      : await stillHeld(store, existing.operationId, cluster, instanceId);
  if (!refusal) await store.replace(instanceLocks, { ...existing, ...lock });
  // A child works under its parent's lock.
  return refusal?.code === "locked" && operation.ancestors.includes(existing.operationId) ? undefined : refusal;
}

export function locksFor({ id }: Operation, claims: PoolClaim[]): PoolLock[] {
  return claims.map(({ clusterId, poolId, mode }) => ({ pool: `${clusterId}/${poolId}`, mode, operationId: id }));
}

/** Another running operation whose lock excludes this one. Locks that their holders left behind are swept up. */
async function findRival(store: Store, operation: Operation, lock: PoolLock): Promise<string | undefined> {
  const family = [operation.id, ...operation.ancestors];
  for (const other of await store.list(poolLocks, lock.pool, lock.mode === "shared" ? "exclusive" : undefined)) {
    if (family.includes(other.operationId)) continue;
    const holder = await store.get(operations, operationKey(other.operationId));
    if (holder?.status === "running") return holder.id;
    await store.delete(poolLocks, other);
  }
  return undefined;
}

/** Leaves any lock that a handler has taken after `lastTurn`. */
export async function unlockPools(store: Store, locks: PoolLock[], lastTurn: number): Promise<void> {
  for (const lock of locks) {
    const stored = await store.get(poolLocks, poolLocks.key(lock));
    if (stored && (stored.turn ?? 0) <= lastTurn) await store.delete(poolLocks, stored);
  }
}

/** A lock that the operation has already is written again: an earlier handler may still be on its way to free it. */
async function claimPool(store: Store, lock: PoolLock, turn: number): Promise<void> {
  if (await store.create(poolLocks, { ...lock, turn })) return;
  const own = await store.get(poolLocks, poolLocks.key(lock));
  if (!own) throw new Conflict(`The lock on ${lock.pool} changed while it was being taken`);
  if ((own.turn ?? 0) < turn) await store.replace(poolLocks, { ...own, turn });
}

/**
 * Takes the pools, or returns the operation in the way, and the caller then frees them. Each side writes its claim
 * before it looks for the other's, so two rivals may both step back, but never both go on.
 */
export async function lockPools(store: Store, operation: Operation, locks: PoolLock[]): Promise<string | undefined> {
  for (const lock of locks) {
    await claimPool(store, lock, operation.work.turn);
    const rival = await findRival(store, operation, lock);
    if (rival !== undefined) return rival;
  }
  return undefined;
}
