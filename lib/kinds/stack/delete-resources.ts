import { isRecord } from "../../core/input/fields.ts";
import type { Target } from "../../core/records/target.ts";
import { sendChangeOnce } from "../../operations/send-once/resource.ts";
import { subjectOf } from "../../stacks/drivers.ts";
import { holdsMachines } from "../../stacks/pools.ts";
import { fail } from "./conclude.ts";
import { isAutoscalerResumed, isEmptied } from "./empty.ts";
import { concludeDeleted } from "./leftovers.ts";
import { type StackRun, stackStep } from "./stack-run.ts";
import { toDelete } from "./turns.ts";

/** DeletionProtection guards a cluster that somebody relies on. One that never came into use is not that. */
async function isUnprotected(stack: StackRun, target: Target): Promise<boolean> {
  const record = stack.record(target);
  const subject = await subjectOf(stack.run.deps, record);
  const { spec } = subject;
  if (stack.job(target).task === "delete" || !("deletionProtection" in spec) || !spec.deletionProtection) return true;
  const lifted = { ...subject, spec: { ...spec, deletionProtection: false } };
  if (await sendChangeOnce(stack, target, () => stack.driver(record).update(lifted, spec))) return false;
  await stack.stackState.change(record, {
    spec: { ...(isRecord(record.spec) && record.spec), deletionProtection: false },
  });
  return true;
}

async function remove(stack: StackRun, target: Target): Promise<void> {
  const { keptFor: error } = stack.job(target);
  if (error) {
    if (await isAutoscalerResumed(stack, target)) await stack.ledger.end(target, "kept", { error });
    return;
  }
  // The look for machines is the last thing before the call, each time.
  if (!(await isUnprotected(stack, target)) || !(await isEmptied(stack, target))) return;
  const record = stack.record(target);
  const subject = await subjectOf(stack.run.deps, record);
  if (!(await sendChangeOnce(stack, target, () => stack.driver(record).delete(subject))))
    await concludeDeleted(stack, target);
}

/** Deletes each resource that nothing depends on any more. No pool or cluster goes while machines are being saved. */
export const deleteResources = stackStep(async (stack) => {
  await stack.run.fence(stack.run.requireNoNewCancel);
  const due = toDelete(stack);
  const holders = due.filter((target) => holdsMachines(stack.record(target).type));
  const work = (targets: Target[]): Promise<void> => stack.each(targets, (target) => remove(stack, target), fail);
  await work(due.filter((target) => !holders.includes(target)));
  for (const target of holders) {
    if (stack.ledger.pending("removing").every((other) => stack.isNode(other))) await work([target]);
  }
  return { waitSeconds: 5 };
});
