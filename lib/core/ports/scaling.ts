import type { Cluster } from "../config/clusters.ts";
import type { Member, Pool, Receipt } from "./inventory.ts";

export interface PoolActivity {
  pool: Pool;
  /** No node is being added or taken out. */
  isAtRest: boolean;
  /** Why the cloud cannot buy more, in its own words. Just after an order, it may still speak of an earlier one. */
  shortage?: string;
}

/** A provider that reads before it writes calls this in between. It throws once the write would come too late. */
export type InTimeGuard = () => void;

export interface SizeOrder {
  cluster: Cluster;
  /** As `inspect` has just read it. */
  pool: Pool;
  size: number;
  /** The same for the same order. At most 64 characters. */
  token: string;
  requireInTime: InTimeGuard;
}

export interface ReleaseOrder {
  cluster: Cluster;
  pool: Pool;
  members: Member[];
}

/** The calls that buy and destroy a pool's machines. A write may read first, and changes things with its last call. */
export interface Scaling {
  /** `taskId` is that of the last order, where there was one. `undefined` if the pool is gone. */
  inspect(clusterId: string, poolId: string, taskId?: string): Promise<PoolActivity | undefined>;
  /** Sets the size that the pool buys up to. Below its number of members, the cloud would pick machines to destroy. */
  setDesiredSize(order: SizeOrder): Promise<Receipt>;
  /** Sets the least size to which the cloud's autoscaler may shrink the pool, and nothing else. */
  setMinimum(order: SizeOrder): Promise<Receipt>;
  /** Present where `Member.isBought` is too weak to destroy on. The instance ids for which a second source agrees. */
  confirmBought?(members: Member[]): Promise<Set<string>>;
  /** Present where a release has to be set up first. It destroys nothing, and is safe to repeat. */
  prepareRelease?(order: ReleaseOrder): Promise<void>;
  /** DESTROYS exactly these members' machines and lowers the desired size to match. Throws `Busy` if it cannot be exact. */
  release(order: ReleaseOrder, requireInTime: InTimeGuard): Promise<Receipt>;
}
