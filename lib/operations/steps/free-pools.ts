import type { PoolLock } from "../../core/records/machines.ts";
import type { Work } from "../../core/records/operation.ts";
import { unlockPools } from "../locks.ts";
import type { Run } from "./run.ts";

/**
 * Gives up pools before the operation's end, and records `changes`. Work may have begun under those locks if this
 * handler is late. Then either the write fails, or the locks bear a later turn and stay.
 */
export async function freePools(run: Run, locks: PoolLock[], changes: Partial<Work> = {}): Promise<void> {
  const { turn } = run.work;
  await run.update(changes);
  await unlockPools(run.deps.store, locks, turn);
}
