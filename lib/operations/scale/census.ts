import type { Cluster } from "../../core/config/clusters.ts";
import type { Cloud } from "../../core/ports/cloud.ts";
import type { Member } from "../../core/ports/inventory.ts";
import type { PoolActivity } from "../../core/ports/scaling.ts";

export interface Census extends PoolActivity {
  /** The pool's members, without those that are on their way out. */
  members: Member[];
  /** With those that the pool counts and the list does not show yet. */
  size: number;
}

/** How a pool stands. It is at rest only if its own count and the list of its members agree. */
export async function takeCensus(
  cloud: Cloud,
  cluster: Cluster,
  poolId: string,
  taskId?: string,
): Promise<Census | undefined> {
  // The pool is read last, so that whatever brought a listed member shows in its counts.
  const listed = (await cloud.listMembers(cluster.id)).filter((member) => member.poolId === poolId);
  const activity = await cloud.scaling.inspect(cluster.id, poolId, taskId);
  if (!activity) return undefined;
  const members = listed.filter(({ phase }) => phase !== "Deleting");
  const unlisted = Math.max(0, activity.pool.size - listed.length);
  const isAtRest = activity.isAtRest && activity.pool.size === members.length;
  return { ...activity, isAtRest, members, size: members.length + unlisted };
}
