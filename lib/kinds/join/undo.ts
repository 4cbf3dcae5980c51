import { inParallel } from "../../core/batches.ts";
import type { Failure } from "../../core/errors.ts";
import type { Target } from "../../core/records/target.ts";
import { detachNext, startLeaving } from "../../nodes/departures.ts";
import { untaintQueued } from "../../nodes/drain/queue-taints.ts";
import { mayYetShow } from "../../nodes/members.ts";
import { evictPods } from "../../nodes/readiness.ts";
import { restoreNext, restoreTagsOrWarn, startRestoring } from "../../nodes/restore.ts";
import { CANCELLED } from "../../operations/steps/halt.ts";
import type { Run, StepResult } from "../../operations/steps/run.ts";

/** The node stays held. A cleanup looks at it afresh, and goes on with its join or its undo. */
function leaveWithPods({ ledger }: Run, target: Target, why: string): Promise<Target> {
  const message = `The node stays cordoned in its pool, since it runs pods that cannot be evicted. ${why}`;
  return ledger.markNeedsAttention(target, { code: "stray-pods", message }, "joining");
}

/** Leaves a machine that this operation attached in its pool, once the cloud shows it there. */
async function keep(run: Run, stale: Target, error: Failure): Promise<Target> {
  const target = run.ledger.current(stale);
  if (mayYetShow(run, target) || target.missingSince !== undefined) return target;
  await restoreTagsOrWarn(run, target);
  return run.ledger.end(target, "kept", { error, awaitsHold: target.registeredAt === undefined || undefined });
}

/** A machine that was taken for dropped may show up again, and `keep` allows no detach. */
export async function keepReappeared(run: Run): Promise<void> {
  if (run.request("join").onFailure !== "keep" || run.operation.cancelRequested) return;
  const listed = run.ledger.pending("leaving").filter(({ canDetach }) => canDetach);
  await inParallel(listed, async (target) => target.error && keep(run, target, target.error));
}

/** Decides what becomes of a node that will not come into service. An undo touches only what this operation did. */
export async function failJoin(run: Run, target: Target, error: Failure): Promise<Target> {
  const { ledger } = run;
  const { attachedAt, registeredAt, before, nodeName, hasStrayPods } = ledger.current(target);
  const isKept = run.request("join").onFailure === "keep" && error.code !== CANCELLED.code;
  if (hasStrayPods && error.code === "timed-out") return leaveWithPods(run, target, error.message);

  if (attachedAt !== undefined) {
    if (isKept) return keep(run, target, error);
    // A detach stops whatever runs there, with no regard for disruption budgets.
    const blocked = registeredAt !== undefined && nodeName && (await evictPods(run, target, nodeName));
    if (blocked) return leaveWithPods(run, target, `They are ${blocked}. It is to be undone: ${error.message}`);
    return startLeaving(run, target, { error });
  }
  if (!isKept || !before) return startRestoring(run, target, error);
  await untaintQueued(run, [ledger.current(target)]);
  return ledger.end(target, "kept", { error });
}

export function timedOut(run: Run, waitingOn = "its labels"): Failure {
  const message = `Not ready within ${run.request("join").timeoutMinutes} minutes. Muster was waiting on ${waitingOn}.`;
  return { code: "timed-out", message };
}

/** Undoes failed joins: detaches what this operation attached, and gives earlier members their settings back. */
export async function compensate(run: Run): Promise<StepResult> {
  await detachNext(run, run.request("join"));
  await restoreNext(run, run.request("join").kubernetesConfig);
  return {};
}
