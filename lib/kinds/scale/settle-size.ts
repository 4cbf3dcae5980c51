import type { Failure } from "../../core/errors.ts";
import { counted } from "../../core/views/phrases.ts";
import { reasonsToSpare } from "../../nodes/origin.ts";
import { brief } from "../../operations/ledger.ts";
import { permanentFailure, requireScaling } from "../../operations/preconditions.ts";
import { sendSizeOnce, UNBLOCKED, updateResize } from "../../operations/send-once/pool-size.ts";
import type { Run, StepResult } from "../../operations/steps/run.ts";
import { collectArrivals } from "./arrivals.ts";
import { findQuarantined } from "./choice.ts";
import { POOL_GONE, type PoolStatus, readPoolStatus, timedOut, WAIT_FOR_REST, waitForRest } from "./pool-status.ts";
import { restoreProtection } from "./restore-protection.ts";
import { dueAt, isGrowing, type ResizeState } from "./stages.ts";
import { stillBuying } from "./still-buying.ts";

/**
 * Lowers the desired size to `size`, which is never below the pool's members. Should the cloud buy one just then, it
 * would pick a node to destroy, so each must be the pool's own or locked against that. Returns why not, if not.
 */
async function withdraw(run: Run, { pool, members }: PoolStatus, size: number): Promise<string | undefined> {
  const { deps, provider, cluster, operation } = run;
  try {
    const spared = await reasonsToSpare(deps, cluster, members);
    const exposed = members.filter(({ instanceId }) => (spared.get(instanceId)?.code ?? "prepaid") !== "prepaid");
    if (exposed.length > 0 && !provider.membership.protect)
      return "Muster lowers no count while the pool may hold a machine of yours.";
    await provider.membership.protect?.(cluster, exposed);
    const order = { cluster, pool, size, token: `${operation.id}-withdraw` };
    await sendSizeOnce(
      run,
      () => ({}),
      (requireInTime) => requireScaling(provider).setDesiredSize({ ...order, requireInTime }),
    );
    await run.update({ notBefore: undefined });
    return undefined;
  } catch (error) {
    const failure = permanentFailure(error);
    if (!failure) throw error;
    return failure.message;
  }
}

/** How the pool misses its size, if it does. A node that failed to come into service, or is quarantined, fills no place. */
async function verdictOn(
  run: Run,
  { to, obstacle }: ResizeState,
  poolStatus: PoolStatus,
): Promise<Failure | undefined> {
  const { pool, members } = poolStatus;
  const why = obstacle ?? "Its targets say why.";
  if (pool.autoscaling && pool.autoscaling.min !== to) {
    return { code: "minimum-not-set", message: `The pool's minimum is ${pool.autoscaling.min}, not ${to}. ${why}` };
  }
  const { ids, explanation } = await findQuarantined(run.deps, run.cluster, run.request("scale"), poolStatus);
  const failed = isGrowing(run) ? run.ledger.all().flatMap(({ id, error }) => (error ? [id] : [])) : [];
  const unfit = new Set([...ids, ...failed]);
  const working = members.filter(({ instanceId }) => !unfit.has(instanceId)).length;
  if (working < to && (isGrowing(run) || explanation)) {
    const reasons = [...new Set([obstacle, explanation])].filter(Boolean).join(" ") || why;
    return { code: "shortfall", message: `The pool has ${counted(working, "node")}, not ${to}. ${reasons}` };
  }
  if (isGrowing(run) || pool.autoscaling || members.length <= to) return undefined;
  return { code: "too-few-removable", message: `The pool has ${counted(members.length, "node")}, not ${to}. ${why}` };
}

async function conclude(run: Run, verdict: Failure | undefined, warnings: string[] = []): Promise<StepResult> {
  const error = verdict && !run.operation.cancelRequested ? { ...verdict, message: brief(verdict.message) } : undefined;
  const locked = await restoreProtection(run);
  if (locked) await run.ledger.markPoolNeedsAttention(run.work.pool?.id ?? "", locked);
  const work = { ...UNBLOCKED, error, warnings: [...run.work.warnings, ...warnings] };
  await updateResize(run, { stage: "done", order: undefined }, work);
  return { waitSeconds: 0 };
}

/** The last of a scale: takes back what the cloud did not supply, so that it buys nothing later, and reads the result. */
export async function settleSize(run: Run): Promise<StepResult> {
  const resize = dueAt(run, "settling");
  if (!resize) return {};
  const { order, to } = resize;
  if (run.operation.cancelRequested && !order) return conclude(run, undefined);
  const poolStatus = await readPoolStatus(run.provider, run.cluster, resize.pool.id);
  if (!poolStatus) return conclude(run, { code: "pool-not-found", message: POOL_GONE });
  if (order && order.count > 0) await collectArrivals(run, order, poolStatus);
  if (run.ledger.pending().length > 0) return { waitSeconds: 0 };

  const { pool, size, isAtRest } = poolStatus;
  // Machines that the pool counts and the list has yet to show would be left unlabelled, and named nowhere.
  const isListBehind =
    size > poolStatus.members.length &&
    run.ledger.all().filter(({ isBought }) => isBought).length < (order?.count ?? 0);
  if (isListBehind) {
    const obstacle = await waitForRest(run, pool);
    if (obstacle === undefined) return WAIT_FOR_REST;
    await run.ledger.markPoolNeedsAttention(pool.id, stillBuying(pool, obstacle));
  }
  const wanted = order ? size : Math.max(size, to);
  const verdict = await verdictOn(run, resize, poolStatus);
  // An autoscaler's minimum is what was asked for, so it stands even where the cloud could not meet it.
  if (pool.autoscaling && order && pool.autoscaling.min > size)
    await run.ledger.markPoolNeedsAttention(
      pool.id,
      stillBuying(pool, `Its autoscaler's minimum is ${pool.autoscaling.min}.`),
    );
  if (pool.autoscaling || (pool.desiredSize ?? wanted) <= wanted) return conclude(run, verdict);
  const obstacle = isAtRest
    ? (timedOut(run) ?? (await withdraw(run, poolStatus, wanted)))
    : await waitForRest(run, pool);
  // The next round reads the size back.
  if (obstacle === undefined) return WAIT_FOR_REST;

  const leftover = stillBuying(pool, obstacle);
  // A pool that was short before this scale is not this scale's leftover.
  if (!order) return conclude(run, verdict, [leftover.message]);
  await run.ledger.markPoolNeedsAttention(pool.id, leftover);
  return conclude(run, verdict);
}
