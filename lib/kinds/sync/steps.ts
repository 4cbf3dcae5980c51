import { inParallel } from "../../core/batches.ts";
import { NO_CHANGE } from "../../core/node-change.ts";
import type { Target } from "../../core/records/target.ts";
import { isSuccess, type Phase } from "../../core/views/operation.ts";
import {
  type ChildResult,
  delegate,
  followChildren,
  markNeedsAttentionWithChild,
} from "../../operations/steps/delegate.ts";
import { CANCELLED, halt } from "../../operations/steps/halt.ts";
import {
  backoff,
  type CheckResult,
  checked,
  type Run,
  type StepResult,
  type StepsOf,
} from "../../operations/steps/run.ts";
import { CHILD_KINDS, type ChildKind, childRequest, keptFor, Task } from "./changes.ts";
import { forgetMachine, rememberMachine } from "./records.ts";
import { findRelisted } from "./relisted.ts";

const PHASES: Record<ChildKind, Phase> = {
  join: "joining",
  configure: "configuring",
  move: "moving",
  remove: "removing",
};

/** A target that needed no work has no task. */
function taskOf({ kindState }: Target): Partial<Task> {
  return kindState ? Task.parse(kindState) : {};
}

/** The machines of the next child operation, if its turn has come. Pools are joined side by side, and moved to in turn. */
function nextChild({ ledger, operation }: Run): { kind: ChildKind; poolId?: string; targets: Target[] } | undefined {
  const kind = CHILD_KINDS.find((each) => ledger.pending().some((target) => taskOf(target).task === each));
  if (!kind || operation.cancelRequested || (kind !== "join" && ledger.pending(PHASES[kind]).length > 0))
    return undefined;
  const queued = ledger.pending("queued").filter((target) => taskOf(target).task === kind);
  if (!queued[0]) return undefined;
  const { poolId } = taskOf(queued[0]);
  return { kind, poolId, targets: queued.filter((target) => taskOf(target).poolId === poolId) };
}

/** Refuses the prune once a machine has failed to join, and at its turn spares the machines that are listed again. */
async function guardPrune(run: Run): Promise<void> {
  const { ledger } = run;
  const failed = ledger
    .all()
    .find((target) => taskOf(target).task === "join" && target.outcome !== "pending" && !isSuccess(target.outcome));
  const going = ledger.pending("queued").filter((target) => taskOf(target).task === "remove");
  if (failed) await inParallel(going, (target) => ledger.refuse(target, keptFor(failed.id)));
  if (nextChild(run)?.kind !== "remove") return;
  const relisted = await findRelisted(run);
  await inParallel(going, async (target) => {
    const reason = relisted.get(target.id);
    if (reason) await ledger.refuse(target, reason);
  });
}

async function startChanges(run: Run): Promise<StepResult> {
  await guardPrune(run);
  const next = nextChild(run);
  if (!next) return { waitSeconds: 0 };
  const { kind, poolId, targets } = next;
  const ids = targets.map(({ id }) => id);
  await delegate(run, PHASES[kind], targets, childRequest(run.request("sync"), kind, poolId, ids));
  return { waitSeconds: nextChild(run) ? 0 : 2 };
}

/** Only what has been seen to work is recorded, so a later sync never takes away what this one did not set. */
function record({ deps: { store }, cluster }: Run, target: Target): Promise<void> {
  const { id: instanceId, ownSettings: { labels, taints } = NO_CHANGE } = target;
  const { task } = taskOf(target);
  if (task === "remove" || task === "forget") return forgetMachine(store, cluster.id, instanceId);
  return rememberMachine(store, { clusterId: cluster.id, instanceId, labels, taints });
}

async function afterChild(run: Run, result: ChildResult): Promise<Target> {
  const { target, outcome, error } = result;
  if (outcome === "needs-attention" || outcome === "pending") return markNeedsAttentionWithChild(run, result);
  if (isSuccess(outcome)) await record(run, target);
  return run.ledger.end(target, outcome, { error });
}

/** Follows the child operations, and says whether the next is due. */
async function checkSync(run: Run): Promise<CheckResult<"toStart">> {
  const { ledger } = run;
  for (const phase of Object.values(PHASES))
    await inParallel(await followChildren(run, phase), (result) => afterChild(run, result));
  await halt(run, run.operation.cancelRequested ? CANCELLED : undefined);
  const unchanged = ledger
    .pending("queued")
    .filter((target) => !CHILD_KINDS.some((kind) => kind === taskOf(target).task));
  await inParallel(unchanged, async (target) => {
    await record(run, target);
    await ledger.end(target, "unchanged");
  });
  const lastStart = Math.max(0, ...ledger.pending().map(({ timeline }) => timeline.at(-1)?.at ?? 0));
  return checked(run, { toStart: nextChild(run)?.targets.length ?? 0 }, backoff(run, lastStart, 2, 60));
}

export const syncSteps: StepsOf<"sync"> = { startChanges, checkSync };
