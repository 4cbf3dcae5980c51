import { inParallel } from "../../core/batches.ts";
import { digest } from "../../core/hash.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { Operation } from "../../core/records/operation.ts";
import { stackKey, stacks } from "../../core/records/stack.ts";
import { type TargetRecord, targets as targetRecords } from "../../core/records/target.ts";
import type { Request } from "../../core/requests/request.ts";
import { doesDamage } from "../../core/views/phrases.ts";
import type { Erasure, Plan, PlannedTarget } from "../../core/views/plan.ts";
import { rulesOf } from "../../kinds/index.ts";
import { findCluster } from "../clusters.ts";
import { reportedTargets } from "../views.ts";
import { type DiskTraits, type Effect, type EffectContext, erasing } from "./effects.ts";

/** Assumed of a cluster or an account that has been taken out of the config, and may be put back. */
const ERASES_EVERYTHING: DiskTraits = { attachErases: ["system", "data"], detachErases: ["system", "data"] };

const STAYS: Effect = { action: "none", description: "The work on it is finished, and stays as it is." };

async function contextOf(deps: Dependencies, operation: Operation): Promise<EffectContext<Request>> {
  const { request, clusters } = operation;
  const stack = rulesOf(request).stack(request);
  if (stack !== undefined) {
    const account = (await deps.store.get(stacks, stackKey(stack)))?.account ?? "";
    const traits = deps.config.accounts[account] ? deps.cloud(account).traits : ERASES_EVERYTHING;
    return { request, operation, source: traits, destination: traits };
  }
  const found = await Promise.all(clusters.map(({ id }) => findCluster(deps, id)));
  const [source = ERASES_EVERYTHING, destination = source] = found.map((cluster) =>
    cluster ? deps.provider(cluster).traits : ERASES_EVERYTHING,
  );
  return { request, operation, source, destination };
}

function entry(id: string, effect: Effect): PlannedTarget {
  return { id, erases: [], warnings: [], ...effect };
}

/** `covered` is what the digest stands for. Of each entry only the damage counts, and not when it would be done. */
function planOf(
  { id, request, clusters, events }: Operation,
  verb: "cancel" | "cleanup",
  targets: PlannedTarget[],
  covered: PlannedTarget[],
): Plan {
  const stack = rulesOf(request).stack(request);
  const damage = covered
    .filter((target) => doesDamage({ stack, targets: [target] }))
    .map(({ id, erases, releases, releaseCount }) => {
      const disks = [...new Set(erases.map(({ disk }) => disk))].sort();
      return { id, disks, releases, releaseCount };
    });
  // A cleanup makes ended targets pending again, so it invalidates any earlier plan for a cancel.
  const cleanups = verb === "cancel" ? events.filter(({ status }) => status === "needs-attention").length : undefined;
  return {
    kind: request.kind,
    verb,
    cluster: clusters[0]?.name,
    stack,
    targets,
    warnings: [],
    consents: [],
    approvalRequired: false,
    planDigest: digest({ verb, id, damage, cleanups }),
  };
}

/** The machines that a scale has ordered, less those in `arrived`. They have no ids, so the pool stands for them. */
function orderedMachines({ work: { pool, resize } }: Operation, arrived: TargetRecord[]): PlannedTarget[] {
  const releaseCount = (resize?.order?.count ?? 0) - arrived.length;
  if (!pool || pool.autoscaling || releaseCount <= 0) return [];
  const description = "Destroy the machines that this pool has been told to buy, as they arrive.";
  return [{ ...entry(pool.id, { action: "remove", description, releaseCount }), name: pool.name }];
}

/**
 * What a cancel would do now. The digest covers every target that a cancel could have damaged so far, finished or
 * not, so it holds while the operation moves on, and changes only when there is something new to erase or destroy.
 */
export async function planCancel(deps: Dependencies, operation: Operation): Promise<Plan> {
  const [context, all] = await Promise.all([contextOf(deps, operation), reportedTargets(deps.store, operation)]);
  const atWorst = (target: TargetRecord): PlannedTarget =>
    entry(target.id, rulesOf(operation.request).cancel(context, target));
  const isFinished = ({ outcome, phase }: TargetRecord): boolean => outcome !== "pending" || phase === "ready";
  const isOrdered = ({ isBought }: TargetRecord): boolean => isBought === true && Boolean(operation.work.resize?.order);

  const shown = all.map((target) => (isFinished(target) ? entry(target.id, STAYS) : atWorst(target)));
  const covered = [...all.filter((target) => !isOrdered(target)).map(atWorst), ...orderedMachines(operation, [])];
  return planOf(operation, "cancel", [...shown, ...orderedMachines(operation, all.filter(isOrdered))], covered);
}

/** A parent may have stopped after it handed a machine to a child, and before that child attached it. */
async function attachAhead({ store }: Dependencies, context: EffectContext, target: TargetRecord): Promise<Erasure[]> {
  const { id, phase, childId, isBought, planned } = target;
  if (phase !== "joining" || childId === undefined || isBought) return [];
  const theirs = await store.get(targetRecords, { partition: childId, sort: id });
  if (theirs && (theirs.outcome !== "pending" || theirs.attachedAt !== undefined)) return [];
  return planned?.erases.filter(({ when }) => when === "attach") ?? erasing(context.destination.attachErases, "attach");
}

async function cleanupOf(deps: Dependencies, context: EffectContext<Request>, target: TargetRecord): Promise<Effect> {
  if (!target.phase) return { action: "none", description: "Record that a person has seen to it." };
  const effect = rulesOf(context.request).cleanup(context, target);
  const { erases = [] } = effect;
  if (erases.some(({ when }) => when === "attach")) return effect;
  return { ...effect, erases: [...(await attachAhead(deps, context, target)), ...erases] };
}

/** What a cleanup would do now, to each target that needs attention. */
export async function planCleanup(deps: Dependencies, operation: Operation): Promise<Plan> {
  const [context, all] = await Promise.all([contextOf(deps, operation), reportedTargets(deps.store, operation)]);
  const stranded = all.filter(({ outcome }) => outcome === "needs-attention");
  const targets = await inParallel(stranded, async (target) =>
    entry(target.id, await cleanupOf(deps, context, target)),
  );
  return planOf(operation, "cleanup", targets, targets);
}
