import type { Target } from "../../core/records/target.ts";
import { pauseAfter } from "../../operations/send-once/protocol.ts";
import { sendChangeOnce } from "../../operations/send-once/resource.ts";
import { delegate } from "../../operations/steps/delegate.ts";
import { scaleRequest } from "../../stacks/child-requests.ts";
import { orderOf, subjectOf } from "../../stacks/drivers.ts";
import { poolSettingsOf } from "../../stacks/pools.ts";
import { changesInPlace } from "../../stacks/survey.ts";
import { concludeReady, fail } from "./conclude.ts";
import { readBackPool } from "./pool-nodes.ts";
import { type StackRun, stackStep } from "./stack-run.ts";
import { toUpdate } from "./turns.ts";

/** Makes the next call that the resource needs, and says whether none was left. A create is finished before any change. */
async function isInLine(stack: StackRun, target: Target): Promise<boolean> {
  const { deps } = stack.run;
  const record = stack.record(target);
  const { spec } = stack.wanted(target);
  const isChanged = changesInPlace(record.type, record.spec, spec).length > 0;
  const isNew = record.state === "creating";
  const subject = await subjectOf(deps, record, isNew ? record.spec : spec);
  const before = isNew ? undefined : (await orderOf(deps, record)).spec;
  if (record.state === "ready") await stack.stackState.change(record, { state: "updating" });
  if (await sendChangeOnce(stack, target, () => stack.driver(record).update(subject, before))) return false;
  if (!isNew || !isChanged) return true;
  await stack.stackState.change(record, { state: "updating" });
  return false;
}

async function finish(stack: StackRun, target: Target): Promise<unknown> {
  const { run } = stack;
  const { id, spec } = await subjectOf(run.deps, stack.record(target), stack.wanted(target).spec);
  const pool = poolSettingsOf(spec);
  const { size } = stack.job(target);
  if (pool && size !== undefined)
    return delegate(run, "scaling", [target], scaleRequest(stack.request, pool.clusterId, id, size));
  const { waitingOn, unverified } = pool ? await readBackPool(stack, target, pool) : {};
  if (!waitingOn) return concludeReady(stack, target, unverified);
  await stack.stackState.change(stack.record(target), { notBefore: pauseAfter(stack.run, waitingOn) });
  throw waitingOn;
}

/** Brings each resource that is idle one call nearer to the template. A pool's size is left to a child scale. */
export const updateResources = stackStep(async (stack) => {
  await stack.run.fence(stack.run.requireNoNewCancel);
  const inLine: Target[] = [];
  await stack.each(toUpdate(stack), async (target) => (await isInLine(stack, target)) && inLine.push(target), fail);
  // Children are started one at a time.
  for (const target of inLine) await stack.each([target], () => finish(stack, target), fail);
  return { waitSeconds: 1 };
});
