import { Conflict } from "../../lib/core/errors.ts";
import { ANNOTATIONS } from "../../lib/core/node-change.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { operationKey, operations } from "../../lib/core/records/operation.ts";
import { AWAITING_HOLD, nodeIdentityOf, type Target, targets } from "../../lib/core/records/target.ts";
import { isSuccess } from "../../lib/core/views/operation.ts";
import { findNodes, holdNewNode } from "../../lib/nodes/kube-nodes.ts";
import { clusterOf } from "../../lib/operations/clusters.ts";
import { lastHolder } from "../../lib/operations/locks.ts";
import { eachDue } from "./each-due.ts";

/** No cloud is still installing a node after this long. */
const WATCH_SECONDS = 7 * 24 * 3600;

/** Returns whether there is nothing more to watch for. */
async function holdIfRegistered(deps: Dependencies, target: Target): Promise<boolean> {
  const operation = await deps.store.get(operations, operationKey(target.operationId));
  if (!operation || deps.clock.secondsSince(target.endedAt ?? 0) > WATCH_SECONDS) return true;
  const cluster = await clusterOf(deps, operation);
  const holder = await lastHolder(deps, cluster, target.id);
  const isOurs = [operation.id, ...operation.ancestors].some((id) => id === holder);
  // A later operation answers for the Node while it works, and once it has succeeded. One that failed may never have seen it.
  const later = isOurs ? undefined : await deps.store.get(targets, { partition: holder ?? "", sort: target.id });
  if (later?.outcome === "pending") return false;
  if (!isOurs && (!later || isSuccess(later.outcome))) return true;

  const provider = deps.provider(cluster);
  const kubernetes = deps.kubernetes(cluster);
  const [member] = target.nodeId === undefined ? await provider.inventory.listMembers(cluster.id, [target.id]) : [];
  const [node] = (await findNodes({ provider, kubernetes }, [{ ...nodeIdentityOf(target), ...member }])).values();
  const confirm = async (): Promise<void> => {
    if ((await lastHolder(deps, cluster, target.id)) !== holder)
      throw new Conflict(`Another operation has taken ${target.id}`);
  };
  const isSeenTo = !isOurs && node?.annotations[ANNOTATIONS.operation] !== undefined;
  if (node && !isSeenTo) await holdNewNode({ kubernetes, confirm }, node, target, operation.work.pool, provider.traits);
  return node !== undefined;
}

/** A node that comes up after its operation gave up on it has no labels or taints, and must take no pods. */
export function holdLateNodes(deps: Dependencies): Promise<void> {
  return eachDue(
    deps,
    targets,
    { partition: AWAITING_HOLD, laneOf: ({ operationId }) => operationId },
    async (target) => {
      if (await holdIfRegistered(deps, target)) await deps.store.replace(targets, { ...target, awaitsHold: undefined });
    },
  );
}
