import type { Order } from "../../core/records/resize.ts";
import { isSuccess } from "../../core/views/operation.ts";
import { permanentFailure, requireScaling } from "../../operations/preconditions.ts";
import { sendSizeOnce, UNBLOCKED, updateResize } from "../../operations/send-once/pool-size.ts";
import type { Run, StepResult } from "../../operations/steps/run.ts";
import { POOL_GONE, type PoolStatus, readPoolStatus, timedOut, WAIT_FOR_REST, waitForRest } from "./pool-status.ts";
import { dueAt, type ResizeState } from "./stages.ts";

/** The cloud also stands in for a standby machine that failed, but not for one that only lacked consent. */
function allowance({ ledger }: Run, { toBuy }: ResizeState): number {
  const failed = ledger.all().filter(({ outcome, error }) => !isSuccess(outcome) && error?.code !== "consent-required");
  return toBuy === undefined ? 0 : toBuy + failed.length;
}

async function orderNothing(run: Run, obstacle?: string): Promise<StepResult> {
  await updateResize(run, { stage: "settling", order: undefined, ...(obstacle && { obstacle }) }, UNBLOCKED);
  return { waitSeconds: 0 };
}

async function placeOrder(run: Run, { pool, members }: PoolStatus, size: number, count: number): Promise<void> {
  const { provider, cluster, clock, operation } = run;
  const before = count > 0 ? members.map(({ nodeId }) => nodeId) : [];
  let order: Order = { size, count, before, at: clock.now(), settleBy: clock.now(), isAnswered: true };
  const asked = { cluster, pool, size, token: `${operation.id}-${pool.desiredSize}-${size}` };
  // A pool may be set to buy these already. Its count is never lowered here.
  if (pool.autoscaling ? pool.autoscaling.min !== size : (pool.desiredSize ?? size) < size) {
    const { taskId } = await sendSizeOnce(
      run,
      (settleBy) => ({ stage: "buying", order: { ...order, settleBy, isAnswered: false } }),
      (requireInTime) =>
        requireScaling(provider)[pool.autoscaling ? "setMinimum" : "setDesiredSize"]({ ...asked, requireInTime }),
    );
    order = { ...order, settleBy: clock.in(provider.traits.settleSeconds), taskId };
  }
  await updateResize(run, { stage: "buying", order }, UNBLOCKED);
}

/** Once the chosen machines have joined or left, asks the cloud for the rest, or sets its autoscaler's minimum. */
export async function buyNodes(run: Run): Promise<StepResult> {
  const resize = dueAt(run, "machines");
  if (!resize) return {};
  const wasAutoscaled = resize.pool.autoscaling !== undefined;
  if (run.operation.cancelRequested || (allowance(run, resize) === 0 && !wasAutoscaled)) return orderNothing(run);

  const poolStatus = await readPoolStatus(run.provider, run.cluster, resize.pool.id);
  if (!poolStatus) return orderNothing(run, POOL_GONE);
  const { pool, size, isAtRest } = poolStatus;
  if (wasAutoscaled !== (pool.autoscaling !== undefined)) {
    return orderNothing(run, "The pool's autoscaler was turned on or off meanwhile.");
  }
  const count = Math.max(0, Math.min(resize.to - size, allowance(run, resize)));
  if (count === 0 && !wasAutoscaled) return orderNothing(run);
  const obstacle = isAtRest ? timedOut(run) : await waitForRest(run, pool);
  if (obstacle) return orderNothing(run, obstacle);
  if (!isAtRest) return WAIT_FOR_REST;

  try {
    await placeOrder(
      run,
      poolStatus,
      wasAutoscaled ? resize.to : Math.min(pool.desiredSize ?? size, size) + count,
      count,
    );
  } catch (error) {
    const failure = permanentFailure(error);
    if (!failure) throw error;
    return orderNothing(run, `The cloud says: ${failure.message}`);
  }
  return { waitSeconds: 5 };
}
