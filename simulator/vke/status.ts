import { isScaling } from "../model/model.ts";
import type { Cluster, ForcedStatus, Member, MemberStatus, Pool } from "../model/types.ts";
import { Refusal } from "./errors.ts";

export interface Status {
  Phase: string;
  Conditions: { Type: string }[];
}

const FAILURES = {
  "init-failed": "InitializeFailed",
  "not-ready": "NotReady",
  "cleanup-failed": "ResourceCleanupFailed",
};
const SHORTFALLS = { stock: "StockOut", quota: "LimitedByQuota" };

export function clusterStatus(cluster: Cluster): Status {
  if (cluster.forced) return forced(cluster.forced);
  const isUpdating = [...cluster.pools.values()].some(isScaling);
  return isUpdating ? status("Updating", "Progressing", "SyncingNodePool") : status("Running", "Ok");
}

export function poolStatus(pool: Pool): Status {
  if (pool.forced) return forced(pool.forced);
  if (isScaling(pool)) return status("Scaling", "Progressing");
  return pool.shortfall ? status("Running", "ScalingFailed", SHORTFALLS[pool.shortfall]) : status("Running", "Ok");
}

export function nodeStatus(member: Member, { phase, failure }: MemberStatus): Status {
  if (member.forced) return forced(member.forced);
  if (phase === "creating") return status("Creating", "Progressing");
  if (phase === "deleting") return status("Deleting", "Progressing");
  if (phase === "failed") return status("Failed", failure ? FAILURES[failure] : "Unknown");
  const node = member.pool.cluster.kubernetes.nodes.peek(member.nodeName);
  return status("Running", node?.spec.unschedulable ? "Unschedulable" : "Ok");
}

/** Refuses a write unless the status is one of those allowed, each written `Phase` or `Phase/Condition`. */
export function requireStatus(kind: "Cluster" | "NodePool" | "Node", actual: Status, allowed: string[]): void {
  const names = [actual.Phase, ...actual.Conditions.map(({ Type }) => `${actual.Phase}/${Type}`)];
  if (names.some((name) => allowed.includes(name))) return;
  throw new Refusal(400, `OperationDenied.${kind}Status`, `The ${kind} is ${actual.Phase}, which does not allow this.`);
}

export function requireWritable(cluster: Cluster, pool?: Pool): void {
  requireStatus("Cluster", clusterStatus(cluster), ["Running", "Updating/Progressing"]);
  if (pool) requireStatus("NodePool", poolStatus(pool), ["Running", "Scaling"]);
}

function status(Phase: string, ...conditions: string[]): Status {
  return { Phase, Conditions: conditions.map((Type) => ({ Type })) };
}

function forced({ phase, conditions = [] }: ForcedStatus): Status {
  return status(phase, ...conditions);
}
