import { inParallel } from "../../core/batches.ts";
import { nodeIdentityOf, type Target } from "../../core/records/target.ts";
import { detachNext, readyToDetach, startLeaving, watchDepartures } from "../../nodes/departures.ts";
import { erasesLocalData } from "../../nodes/drain/local-data.ts";

import {
  drainTargets,
  lineOfDrains,
  nextToDrain,
  restoreDrained,
  startDrains,
  timeOutDrains,
  type Verdict,
} from "../../nodes/drain/steps.ts";
import { findNodes } from "../../nodes/kube-nodes.ts";

import { settingsToCarry } from "../../nodes/portable-settings.ts";
import { giveUpOverdueRestores, startRestoring } from "../../nodes/restore.ts";
import { exceptUnanswered, resolveUnanswered } from "../../operations/send-once/membership.ts";
import { CANCELLED, halt } from "../../operations/steps/halt.ts";
import { focusOnLine, keepFocus, knowsAllPending, type Line } from "../../operations/steps/line.ts";
import {
  type CheckResult,
  checked,
  focused,
  lingering,
  type Run,
  type StepResult,
  type StepsOf,
} from "../../operations/steps/run.ts";
import { fateOf } from "./assess.ts";

/** One round of these targets' drains. The same round, with `isFinal`, is the last look before a detach. */
function drainForRemoval(run: Run, targets: Target[], { isFinal = false } = {}): Promise<Verdict[]> {
  const erasesDisks = erasesLocalData(run.provider.traits, fateOf(run.operation));
  return drainTargets(run, targets, run.request("remove").drain, { erasesDisks, isFinal });
}

/** Closes the nodes whose turn has come, and asks each pod on a closed node to go. */
async function drainNodes(run: Run): Promise<StepResult> {
  const { ledger } = run;
  if (!(await startDrains(run, run.request("remove").drain))) return { waitSeconds: 0 };
  await inParallel(await drainForRemoval(run, ledger.pending("draining")), async ({ target, refusal, waitingOn }) => {
    if (refusal) await startRestoring(run, target, refusal);
    else if (!waitingOn) await startLeaving(run, target, { canDetach: true });
  });
  return { waitSeconds: ledger.pending("draining").length > 0 ? 5 : 0 };
}

/**
 * For machines that will join again: what their Nodes have now, which may be days after the plan. Returns those whose
 * Node is still there. One that a kubelet has registered anew, after the detach, has lost its settings and does not count.
 */
async function recordOrigins(run: Run, leaving: Target[]): Promise<Target[]> {
  if (run.operation.mandate !== "rejoin") return [];
  const { provider, cluster, ledger } = run;
  const nodes = await findNodes(run, leaving.map(nodeIdentityOf));
  const present = leaving.flatMap((target) => {
    const node = nodes.get(target.id);
    return node && (target.phase === "leaving" || node.uid === target.originNode?.uid) ? [{ target, node }] : [];
  });
  const changed = present.filter(({ target, node }) => node.resourceVersion !== target.originNode?.resourceVersion);
  const pools = changed.length > 0 ? await provider.inventory.listPools(cluster.id) : [];
  await inParallel(changed, ({ target, node }) => {
    const { poolId = "" } = target;
    const pool = pools.find(({ id }) => id === poolId);
    return ledger.note(target, {
      origin: { poolId, settings: settingsToCarry(node, provider.traits, pool) },
      originNode: { uid: node.uid, resourceVersion: node.resourceVersion },
    });
  });
  return present.map(({ target }) => target);
}

/** A detach is normally over well within this. */
const DETACH_SECONDS = 300;

/** People can still change a Node until the cloud deletes it, at a moment that it does not announce. */
async function watchOrigins(run: Run): Promise<number> {
  const present = await recordOrigins(run, run.ledger.pending("detaching"));
  return present.some(({ detachedAt = 0 }) => run.clock.secondsSince(detachedAt) < DETACH_SECONDS) ? 2 : 10;
}

/**
 * People and controllers act between a drain and its detach, which may be an hour apart. Returns the targets that are
 * still drained. The others are put back, or go on draining within the deadline that they had.
 */
async function stillDrained(run: Run, batch: Target[]): Promise<Target[]> {
  const { ledger } = run;
  const verdicts = await drainForRemoval(run, batch, { isFinal: true });
  const stopped = verdicts.filter(({ refusal, waitingOn }) => refusal ?? waitingOn);
  // Fences a twin of this handler that looked a moment earlier and is about to send.
  if (stopped.length > 0) await run.fence();
  await inParallel(stopped, ({ target, refusal, waitingOn }) =>
    refusal
      ? startRestoring(run, target, refusal)
      : ledger.advance(target, "draining", { waitingOn, deadline: ledger.current(target).drain?.deadline }),
  );
  await recordOrigins(run, readyToDetach(run));
  return batch.map((target) => ledger.current(target)).filter(({ phase }) => phase === "leaving");
}

/** Takes drained nodes out of their pool. */
async function detachNodes(run: Run): Promise<StepResult> {
  await detachNext(run, run.request("remove"), (batch) => stillDrained(run, batch));
  return { focus: keepFocus(run) };
}

/** Whether the pool that is next would refuse a batch, being busy with this removal's last. */
function isPoolOccupied(run: Run): boolean {
  const { provider, ledger, clock } = run;
  if (!provider.traits.takesOneWriteAtATime) return false;
  const next = readyToDetach(run)[0];
  return ledger
    .pending("detaching")
    .some(({ poolId, detachedAt = 0 }) => poolId === next?.poolId && clock.secondsSince(detachedAt) < DETACH_SECONDS);
}

/** Marks that no target is in line for a drain any more. */
const ALL_STARTED = "allStarted";

/** First the line for a drain. Drains can run far ahead of detaches, so then the line for those. */
function lineOf(run: Run): Line {
  const { ledger, provider, state } = run;
  if (knowsAllPending(run) && ledger.pending("queued").length === 0) run.mark(ALL_STARTED);
  if (!(ALL_STARTED in state.marks)) return lineOfDrains(run, run.request("remove").drain);
  const isWaiting = ({ phase, canDetach, detachedAt }: Target): boolean =>
    phase === "leaving" && canDetach === true && detachedAt === undefined;
  return { isWaiting, size: isPoolOccupied(run) ? 1 : provider.traits.detachBatch };
}

/** Acts on a cancel and on deadlines, follows detaches, and says what is to be done next. */
async function checkRemoval(run: Run): Promise<CheckResult<"toRestore" | "toDetach" | "toDrain">> {
  const { ledger } = run;
  const { drain } = run.request("remove");
  await resolveUnanswered(run);
  await halt(run, run.operation.cancelRequested ? CANCELLED : undefined);
  if (run.operation.cancelRequested) {
    // A detach that has been sent cannot be taken back.
    const stillMembers = exceptUnanswered(run, ledger.pending("draining", "leaving")).filter(
      ({ detachedAt }) => !detachedAt,
    );
    await inParallel(stillMembers, (target) => startRestoring(run, target, CANCELLED));
  }
  await timeOutDrains(run, drain);
  await giveUpOverdueRestores(run);
  const originWait = await watchOrigins(run);
  const departureWait = await watchDepartures(run, run.request("remove").selector);

  const focus = await focusOnLine(run, lineOf(run));
  const counts = {
    toRestore: ledger.pending("restoring").length,
    toDetach: isPoolOccupied(run) ? 0 : readyToDetach(run).length,
    toDrain: ledger.pending("draining").length + nextToDrain(run, drain).length,
  };
  return { ...(await checked(run, counts, Math.min(originWait, departureWait))), focus };
}

export const removeSteps: StepsOf<"remove"> = {
  drainNodes: focused(drainNodes),
  checkRemoval: lingering(focused(checkRemoval)),
  detachNodes: focused(detachNodes),
  restoreNodes: focused(restoreDrained),
};
