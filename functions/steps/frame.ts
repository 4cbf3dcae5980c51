import { z } from "zod";
import { inParallel } from "../../lib/core/batches.ts";
import { CheckFailed, Conflict, isTransient, messageOf } from "../../lib/core/errors.ts";
import { parseJson } from "../../lib/core/input/parse.ts";
import type { PoolLock } from "../../lib/core/records/machines.ts";
import { aboutOperation, sampleOf } from "../../lib/core/records/operation.ts";
import type { Target } from "../../lib/core/records/target.ts";
import type { ExecutionState } from "../../lib/core/workflow.ts";
import { rulesOf } from "../../lib/kinds/index.ts";
import { damageNotShown, plannedDamage, requireApproved } from "../../lib/operations/approvals/extent.ts";
import { ownSettingsFrom } from "../../lib/operations/children.ts";
import { type AssessedTarget, refusalsById, type Selection } from "../../lib/operations/kind.ts";
import { brief } from "../../lib/operations/ledger.ts";
import { endOperation } from "../../lib/operations/lifecycle.ts";
import { lockInstance, lockPools, locksFor } from "../../lib/operations/locks.ts";
import { PLAN_CHANGED } from "../../lib/operations/plan.ts";
import { permanentFailure } from "../../lib/operations/preconditions.ts";
import { review } from "../../lib/operations/review.ts";
import { freePools } from "../../lib/operations/steps/free-pools.ts";
import { CANCELLED, giveUp, NO_LONGER_SELECTED } from "../../lib/operations/steps/halt.ts";
import { resumeTargets } from "../../lib/operations/steps/resume.ts";
import { backoff, FAILING_SINCE, type Run, STUCK_SINCE, type StepResult } from "../../lib/operations/steps/run.ts";

const LONGEST_POOL_WAIT_SECONDS = 2 * 3600;
const POOL_RETRY_SECONDS = 10;
const CHOICE_RETRY_SECONDS = 30;

function secondsBlocked({ clock, work }: Run): number {
  return clock.secondsSince(work.blockedSince ?? clock.now());
}

/** Says what the operation is waiting on, and returns when to try again. It holds no lock meanwhile. */
async function standBack(run: Run, poolLocks: PoolLock[], waitingOn: string, seconds: number): Promise<number> {
  const { blockedSince = run.clock.now() } = run.work;
  await freePools(run, poolLocks, { waitingOn, blockedSince });
  return Math.ceil(seconds * (0.5 + run.deps.random()));
}

/** Returns how long to wait, if another operation has one of the pools or the selection is not final yet. */
async function takePools(run: Run, poolLocks: PoolLock[], busyWith?: string): Promise<number | undefined> {
  const rival = busyWith ? undefined : await lockPools(run.deps.store, run.operation, poolLocks);
  const waitingOn = busyWith ?? (rival && `the operation ${rival}, which is using the pool`);
  if (waitingOn === undefined) return undefined;
  if (secondsBlocked(run) > LONGEST_POOL_WAIT_SECONDS) {
    throw new CheckFailed("pool-locked", `Muster has waited too long for ${waitingOn}.`);
  }
  return standBack(run, poolLocks, waitingOn, POOL_RETRY_SECONDS);
}

function begin(run: Run, target: Target, assessed: AssessedTarget | undefined): Promise<Target> {
  const { ledger, clock, operation } = run;
  if (!assessed) return ledger.refuse(target, NO_LONGER_SELECTED);
  const { plan, start } = assessed;
  if (plan.error) return ledger.refuse(target, plan.error);
  if (!start) return ledger.end(target, "unchanged");
  const minutes = rulesOf(operation.request).timeoutMinutes(operation.request);
  // A target in line has no deadline: its time starts when its turn does.
  const deadline = start.phase === "queued" || minutes === undefined ? undefined : clock.in(minutes * 60);
  return ledger.advance(target, start.phase, {
    deadline,
    warnings: plan.warnings.length > 0 ? plan.warnings : undefined,
    planned: plannedDamage(assessed),
    ...start,
  });
}

async function lockAndAssess(run: Run, selection: Selection): Promise<void> {
  const { deps, ledger, operation } = run;
  const { cluster } = selection;
  const ids = selection.instanceIds.toSorted();
  const isFirstAttempt = ledger.pending("validating").length === ledger.all().length;
  // This fails if the handler is late: the work has begun, and what it has just chosen would come on top.
  await run.fence();
  await selection.claim?.(operation);
  await ledger.open([...ids, ...(selection.untouchedIds ?? [])]);
  const pending = new Set(ledger.pending().map(({ id }) => id));
  const wanted = ids.filter((id) => pending.has(id));
  const locks = cluster ? await inParallel(wanted, (id) => lockInstance(deps, operation, cluster, id)) : [];

  const assessment = await selection.assess();
  const notShown = await damageNotShown(
    deps.store,
    operation,
    assessment.targets.map(({ plan }) => plan),
  );
  const refusals = new Map([...notShown, ...refusalsById(wanted, locks)]);
  const { targets, planDigest } = review(operation.request, assessment, refusals);
  // Pods come and go while an approval is awaited, so what was approved then stands in for the plan.
  const promised = operation.approval?.extent ? undefined : operation.request.planDigest;
  if (isFirstAttempt && (promised ?? planDigest) !== planDigest) {
    throw new CheckFailed(PLAN_CHANGED.code, PLAN_CHANGED.message);
  }
  requireApproved(deps.config, operation, { ...assessment, targets: targets.map(({ plan }) => plan) });
  const assessed = new Map(targets.map((target) => [target.plan.id, target]));
  // An earlier attempt may have put in line a machine that this one did not choose.
  const undecided = ledger.pending().filter(({ id, phase }) => phase === "validating" || !assessed.has(id));
  await inParallel(undecided, (target) => begin(run, target, assessed.get(target.id)));
  const { pool, poolSizes, resize, warnings } = assessment;
  const poolLocks = locksFor(operation, selection.pools);
  await run.update({
    stage: "validated",
    sample: sampleOf(ids),
    pool,
    poolSizes,
    resize,
    poolLocks,
    warnings,
    waitingOn: undefined,
    blockedSince: undefined,
  });
}

/** Returns how long to wait, if the operation cannot begin yet. */
async function validate(run: Run): Promise<number | undefined> {
  const { id: operationId, request, ancestors, mandate } = run.operation;
  const selection = await rulesOf(request).select(run.deps, request, {
    isChild: ancestors.length > 0,
    operationId,
    parentId: ancestors.at(-1),
    mandate,
    ownSettings: (ids) => ownSettingsFrom(run.deps.store, ancestors.at(-1), ids),
  });
  const poolLocks = locksFor(run.operation, selection.pools);
  const waitSeconds = await takePools(run, poolLocks, selection.busyWith);
  const chooser = { operationId, waitedSeconds: secondsBlocked(run) };
  const choice = waitSeconds === undefined ? await selection.choose?.(chooser) : undefined;
  delete run.state.marks[FAILING_SINCE];
  if (choice?.waitingOn !== undefined) return standBack(run, poolLocks, choice.waitingOn, CHOICE_RETRY_SECONDS);
  if (waitSeconds === undefined) await lockAndAssess(run, { ...selection, ...choice });
  return waitSeconds;
}

/** A cleanup changes its pools as the operation did, so it takes the same locks again. */
async function resume(run: Run): Promise<number | undefined> {
  const waitSeconds = await takePools(run, run.work.poolLocks ?? []);
  if (waitSeconds === undefined) await resumeTargets(run);
  return waitSeconds;
}

/** The first step of every operation: the plan's own checks, made again under the locks. It touches no machine. */
export async function validateRequest(run: Run): Promise<StepResult> {
  if (run.work.stage === "new" && run.operation.cancelRequested) await giveUp(run, CANCELLED);
  try {
    const { stage } = run.work;
    const waitSeconds = stage === "validated" ? undefined : await (stage === "new" ? validate(run) : resume(run));
    if (waitSeconds !== undefined) return { counts: { blocked: 1 }, waitSeconds };
  } catch (error) {
    const failure = permanentFailure(error);
    if (!failure) throw error;
    await giveUp(run, failure);
  }
  return { counts: { blocked: 0 }, waitSeconds: 0 };
}

/** How long an operation waits, blind, for the outside world to come back. */
const LONGEST_OUTAGE_SECONDS = 45 * 60;

/** Before anything is touched, a refusal costs only a retry. Throttling still gets the full time: it ends by itself. */
const LONGEST_OUTAGE_BEFORE_START_SECONDS = 5 * 60;

/** A busy or throttling cloud recovers by itself. Each kind gives up on it sooner than this, with a better message. */
const LONGEST_BACKOFF_SECONDS = 150 * 60;

const LambdaCause = z.object({ errorMessage: z.string() });

function describe(error: ExecutionState["error"]): string {
  const cause = LambdaCause.safeParse(parseJson(error?.Cause ?? ""));
  return brief(cause.data?.errorMessage ?? error?.Cause ?? error?.Error ?? "A step failed");
}

/**
 * The seconds after which a step that keeps failing between checks that pass is given up, if that time has come.
 * Work that has no deadline yet, such as a machine in line, would otherwise be tried for ever.
 */
function exceededStepLimit({ state, work, clock, ledger }: Run): number | undefined {
  if (work.stage !== "validated") return undefined;
  state.marks[STUCK_SINCE] ??= clock.now();
  const isBackingOff = ["Busy", "Throttled"].includes(state.error?.Error ?? "");
  const limit = isBackingOff ? LONGEST_BACKOFF_SECONDS : LONGEST_OUTAGE_SECONDS;
  // A deadline gets one more spell in which to end its target in the usual way.
  const since = Math.max(state.marks[STUCK_SINCE], ...ledger.pending().map(({ deadline = 0 }) => deadline));
  return clock.secondsSince(since) >= limit ? limit : undefined;
}

/**
 * Where every failed step lands once its retries are spent. An outage is no reason to undo anything, so it says what
 * the operation is waiting on and leads back to the Wait. Only one that does not end gives the operation up.
 */
export async function handleError(run: Run): Promise<StepResult> {
  const { state, work, clock, deps } = run;
  const reason = describe(state.error);
  deps.log.warn("step failed", { ...aboutOperation(run.operation), error: state.error?.Error, reason });
  state.marks[FAILING_SINCE] ??= clock.now();
  const since = state.marks[FAILING_SINCE];

  // A check that the config refuses, as for an account that is gone, would never lead on to the end by itself.
  if (state.error?.Error === "CheckFailed" && work.halted && run.ledger.pending().length === 0)
    return { ...(await finish(run)), waitSeconds: 0 };

  const canRefuse = work.stage === "new" && state.error?.Error !== "Throttled";
  const limit = canRefuse ? LONGEST_OUTAGE_BEFORE_START_SECONDS : LONGEST_OUTAGE_SECONDS;
  const exceeded = clock.secondsSince(since) >= limit ? limit : exceededStepLimit(run);
  if (exceeded !== undefined) {
    await giveUp(run, {
      code: "outage",
      message: `Every attempt for ${exceeded / 60} minutes failed. The last: ${reason}`,
    });
    return { waitSeconds: 0 };
  }
  if (work.waitingOn !== reason) await run.update({ waitingOn: reason });
  return { waitSeconds: Math.ceil(backoff(run, since, 3, 30) * (0.5 + deps.random())) };
}

/** A token expires in minutes, so an operation does not wait out an outage to delete one. */
const REVOKE_WITHIN_SECONDS = 60;

/** A join that was kept or given up may still hold a bootstrap token. */
async function revokeCredentials(run: Run): Promise<void> {
  const { deps, ledger, operation } = run;
  const unfinished = ledger
    .all()
    .filter(
      ({ attachedAt, outcome }) => attachedAt !== undefined && (outcome === "kept" || outcome === "needs-attention"),
    );
  if (unfinished.length === 0) return;
  try {
    await run.provider.membership.revoke?.(
      operation.id,
      unfinished.map(({ id }) => id),
    );
  } catch (error) {
    const lastEnd = Math.max(...unfinished.map(({ endedAt = 0 }) => endedAt));
    if (isTransient(error) && run.clock.secondsSince(lastEnd) < REVOKE_WITHIN_SECONDS) throw error;
    deps.log.warn("credentials left to expire", { ...aboutOperation(operation), error: messageOf(error) });
  }
}

async function end(run: Run): Promise<StepResult> {
  const { status } = await endOperation(run.deps, run.operation, run.ledger, run.requireOwnEpoch);
  return { status };
}

export async function finish(run: Run): Promise<StepResult> {
  if (run.ledger.pending().length > 0) throw new Conflict(`${run.operation.id} still has pending targets`);
  await revokeCredentials(run);
  return end(run);
}

/** In place of any step, once the config has lost the cluster: nothing there can be finished or undone any more. */
export async function endWithoutCluster(run: Run): Promise<StepResult> {
  const message = `The cluster ${run.operation.clusters[0]?.name} was taken out of Muster's config. Put it back to clean up.`;
  await giveUp(run, { code: "cluster-unknown", message });
  return { ...(await end(run)), counts: { ...run.state.counts, pending: 0 }, waitSeconds: 0 };
}
