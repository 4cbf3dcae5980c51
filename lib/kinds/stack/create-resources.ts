import type { Target } from "../../core/records/target.ts";
import { sendCreateOnce } from "../../operations/send-once/resource.ts";
import { newRecord } from "../../stacks/assess-resource.ts";
import { orderOf } from "../../stacks/drivers.ts";
import { mayExist } from "../../stacks/stack-state.ts";
import { fail } from "./conclude.ts";
import { type StackRun, stackStep } from "./stack-run.ts";
import { toCreate } from "./turns.ts";

async function create(stack: StackRun, target: Target): Promise<unknown> {
  const { stackState, run } = stack;
  const { deps, operation } = run;
  if (target.phase === "queued") await stack.advance(target, "creating");
  const record =
    stackState.get(target.id) ??
    (await stackState.add({
      ...newRecord(stack.stack.name, stack.wanted(target), operation.id),
      createdBy: operation.id,
    }));
  return sendCreateOnce(stack, target, await orderOf(deps, record, record.spec), mayExist(record));
}

/** Sends the create of each resource whose dependencies are ready. */
export const createResources = stackStep(async (stack) => {
  await stack.run.fence(stack.run.requireNoNewCancel);
  await stack.each(toCreate(stack), (target) => create(stack, target), fail);
  return { waitSeconds: 2 };
});
