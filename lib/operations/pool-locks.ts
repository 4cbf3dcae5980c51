import type { Store } from "../core/ports/store.ts";
import { type PoolLock, poolLocks } from "../core/records/locks.ts";
import { type Operation, operationKey, operations } from "../core/records/operation.ts";
import type { PoolClaim } from "./kind-rules.ts";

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

export async function unlockPools(store: Store, locks: PoolLock[]): Promise<void> {
  for (const lock of locks) {
    const stored = await store.get(poolLocks, poolLocks.key(lock));
    if (stored) await store.delete(poolLocks, stored);
  }
}

/**
 * Takes every pool or none, and returns the operation in the way. Each side writes its claim before it looks for
 * the other's, so two rivals may both step back, but never both go on.
 */
export async function lockPools(store: Store, operation: Operation, locks: PoolLock[]): Promise<string | undefined> {
  for (const lock of locks) {
    await store.create(poolLocks, lock);
    const rival = await findRival(store, operation, lock);
    if (rival === undefined) continue;
    await unlockPools(store, locks);
    return rival;
  }
  return undefined;
}
