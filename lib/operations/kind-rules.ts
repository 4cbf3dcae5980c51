import type { Cluster } from "../core/config/clusters.ts";
import type { Failure } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Pool } from "../core/ports/inventory.ts";
import type { PoolLock } from "../core/records/locks.ts";
import type { TargetRecord } from "../core/records/target.ts";
import type { Phase } from "../core/views/operation.ts";
import type { Plan, PlannedTarget } from "../core/views/plan.ts";
import type { WorkflowName } from "../core/workflow.ts";

export interface AssessedTarget {
  plan: PlannedTarget;
  /** How the target starts out, unless it is refused. */
  start?: Partial<TargetRecord> & { phase: Phase };
}

export interface Assessment {
  targets: AssessedTarget[];
  /** Machines beside the targets that have no id yet. They count towards an approval rule's number of nodes. */
  unnamedCount?: number;
  warnings: string[];
  /** The pool that machines would join, if it exists. */
  pool?: Pool;
  /** How the plan names that pool. */
  destination?: Plan["pool"];
  /** One refusal refuses them all. */
  isAllOrNothing?: boolean;
}

export interface PoolClaim {
  clusterId: string;
  poolId: string;
  mode: PoolLock["mode"];
}

/** What a request would lock. The locks are taken between this and `assess`, so that what it finds stays true. */
export interface Selection {
  cluster: Cluster;
  instanceIds: string[];
  pools: PoolClaim[];
  /** What must be over before the request can be assessed for good. The operation waits, and selects again. */
  busyWith?: string;
  assess(): Promise<Assessment>;
}

/** What sets one kind of request apart, before its workflow takes over. */
export interface KindRules<R> {
  workflow: WorkflowName;
  /** The clusters that it names, by the path of the field. The first is the one that its steps act on. */
  clusters(request: R): Record<string, string>;
  /** What about this request is for admins only, if anything, as the subject of a sentence. */
  forAdmins(request: R): string | undefined;
  /** The targets that it names outright. */
  named(request: R): string[];
  /** The same request, for just these targets. */
  narrow(request: R, instanceIds: string[]): R;
  /** Changes nothing. Throws `Refusal` if the request as a whole cannot be carried out. */
  select(deps: Dependencies, request: R, context?: { isChild: boolean }): Promise<Selection>;
}

export function refusedTarget(id: string, error: Failure, plan: Partial<PlannedTarget> = {}): AssessedTarget {
  return { plan: { erases: [], warnings: [], ...plan, id, action: "refuse", description: error.message, error } };
}
