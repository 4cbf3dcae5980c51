import { groupBy, inParallel } from "../../core/batches.ts";
import type { Cluster } from "../../core/config/clusters.ts";
import { JOIN_PERMISSIONS } from "../../core/kubernetes-permissions.ts";
import { describeSettings } from "../../core/node-change.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import { operationKey, operations } from "../../core/records/operation.ts";
import type { Request } from "../../core/requests/request.ts";
import type { Availability, PlannedTarget } from "../../core/views/plan.ts";
import { withSnapshot } from "../../nodes/snapshot.ts";
import { requireCluster } from "../../operations/clusters.ts";
import {
  type AssessedTarget,
  type Assessment,
  type KindRules,
  refusedTarget,
  type Selection,
} from "../../operations/kind.ts";
import { lastHolder } from "../../operations/locks.ts";
import { permanentFailure, requirePermissions } from "../../operations/preconditions.ts";
import { configureRules } from "../configure/rules.ts";
import { joinRules } from "../join/rules.ts";
import { moveRules } from "../move/rules.ts";
import { removeRules } from "../remove/rules.ts";
import { CHILD_KINDS, type Change, type ChildKind, childRequest, findChanges, keptFor } from "./changes.ts";
import type { SyncRequest } from "./definition.ts";

const CHILD_RULES: Record<ChildKind, KindRules<Request>> = {
  join: joinRules,
  configure: configureRules,
  move: moveRules,
  remove: removeRules,
};

type ChildSelection = Pick<Selection, "pools" | "assess">;

function childKindOf({ task }: Change): ChildKind | undefined {
  return CHILD_KINDS.find((kind) => kind === task);
}

/** What stands in the way of one child, such as a broken pool, refuses only that child's machines. */
async function selectChild(deps: Dependencies, request: Request, group: Change[]): Promise<ChildSelection> {
  const refusing = (error: unknown): Assessment => {
    const failure = permanentFailure(error);
    if (!failure) throw error;
    return { targets: group.map(({ id, name }) => refusedTarget(id, failure, { name })), warnings: [] };
  };
  const ownSettings = async (): Promise<Map<string, Change["settings"]>> =>
    new Map(group.map(({ id, settings }) => [id, settings]));
  try {
    const { pools, assess } = await CHILD_RULES[request.kind as ChildKind].select(deps, request, { ownSettings });
    return { pools, assess: () => assess().catch(refusing) };
  } catch (error) {
    const assessment = refusing(error);
    return { pools: [], assess: async () => assessment };
  }
}

function assessMachine(change: Change, child: PlannedTarget | undefined): AssessedTarget {
  const { id, name, task, poolId, poolName, settings, node, refusal } = change;
  if (refusal) return refusedTarget(id, refusal, { name });
  if (child?.error) return { plan: child };
  const start = task && { phase: "queued" as const, kindState: { task, poolId }, ownSettings: settings };
  if (!child) {
    const description = task === "forget" ? "It has left the cluster already." : "As the file says.";
    return { plan: { id, name, action: "none", description, erases: [], warnings: [] }, start };
  }
  const changes = [...(poolName ? [`pool: ${poolName}`] : []), ...describeSettings(settings, node)];
  return { plan: { ...child, changes: changes.length > 0 ? changes : undefined }, start };
}

/** Moves go one pool after another. */
function availabilityOf(children: Assessment[]): Availability | undefined {
  const [first, ...rest] = children.flatMap(({ availability }) => availability ?? []);
  return (
    first &&
    rest.reduce(
      (sum, each) => ({
        atOnce: Math.max(sum.atOnce, each.atOnce),
        waves: sum.waves + each.waves,
        minutes: sum.minutes + each.minutes,
        blocked: sum.blocked ?? each.blocked,
      }),
      first,
    )
  );
}

function combine(changes: Change[], children: Assessment[], warnings: string[]): Assessment {
  const plans = new Map(children.flatMap(({ targets }) => targets.map(({ plan }) => [plan.id, plan])));
  const tasks = new Map(changes.map(({ id, task }) => [id, task]));
  return {
    targets: changes.map((change) => assessMachine(change, plans.get(change.id))),
    refuseDependents(targets) {
      const stuck = targets.find(({ plan }) => plan.error && tasks.get(plan.id) === "join")?.plan.id;
      if (stuck === undefined) return targets;
      return targets.map((target) =>
        tasks.get(target.plan.id) === "remove" ? refusedTarget(target.plan.id, keptFor(stuck)) : target,
      );
    },
    warnings: [...new Set([...warnings, ...children.flatMap((child) => child.warnings)])],
    availability: availabilityOf(children),
  };
}

/** A machine that is as this file says will not stay so, if a sync of another file has yet to change or prune it. */
async function heldBySyncs(deps: Dependencies, cluster: Cluster, changes: Change[]): Promise<Change[]> {
  const holders = await inParallel(changes, ({ id }) => lastHolder(deps, cluster, id));
  const found = await inParallel(new Set(holders.flatMap((id) => id ?? [])), (id) =>
    deps.store.get(operations, operationKey(id)),
  );
  const syncs = found.filter((each) => each?.request.kind === "sync" && each.status === "running");
  return changes.filter((_, index) => syncs.some((sync) => sync?.id === holders[index]));
}

/** Asks each kind what it would do to its share of the machines. Each child checks again when its turn comes. */
export async function selectSync(live: Dependencies, request: SyncRequest): Promise<Selection> {
  const deps = withSnapshot(live);
  const cluster = await requireCluster(deps, request.clusterId);
  await requirePermissions(deps, cluster, JOIN_PERMISSIONS);
  const { changes, warnings } = await findChanges(deps, cluster, request);
  const due = changes.filter((change) => childKindOf(change) && !change.refusal);
  // Newcomers are in service before any node leaves, and each child guards the last node again.
  const isRefilled = due.some(({ task }) => task === "join");
  const planned = isRefilled ? { ...request, drain: { ...request.drain, allowLastNode: true } } : request;

  const groups = groupBy(due, ({ task, poolId }) => `${task} ${poolId}`).values();
  const children = await inParallel(groups, (group) => {
    const ids = group.map(({ id }) => id);
    return selectChild(deps, childRequest(planned, group[0].task as ChildKind, group[0].poolId, ids), group);
  });
  const pools = new Map(children.flatMap((child) => child.pools).map((claim) => [claim.poolId, claim]));
  const idle = changes.filter((change) => !childKindOf(change));
  // One that seems to have left may only be between the pools of a move.
  const departed = idle.filter(({ task }) => task === "forget");
  const locked = new Set([...due, ...departed, ...(await heldBySyncs(deps, cluster, idle))]);
  return {
    cluster,
    instanceIds: [...locked].map(({ id }) => id),
    untouchedIds: changes.filter((change) => !locked.has(change)).map(({ id }) => id),
    pools: [...pools.values()],
    assess: async () => combine(changes, await inParallel(children, (child) => child.assess()), warnings),
  };
}
