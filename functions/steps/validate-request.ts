import { inParallel } from "../../lib/core/batches.ts";
import { Refusal } from "../../lib/core/errors.ts";
import type { PoolLock } from "../../lib/core/records/locks.ts";
import type { Target } from "../../lib/core/records/target.ts";
import { requireApproved } from "../../lib/operations/approvals/extent.ts";
import { lockInstance } from "../../lib/operations/instance-locks.ts";
import type { AssessedTarget, Selection } from "../../lib/operations/kind-rules.ts";
import { rulesOf } from "../../lib/operations/kinds.ts";
import { lastingFailure, PLAN_CHANGED } from "../../lib/operations/plan.ts";
import { lockPools, locksFor } from "../../lib/operations/pool-locks.ts";
import { refusalsById, review } from "../../lib/operations/review.ts";
import { FAILING_SINCE } from "./support/check.ts";
import { giveUp } from "./support/give-up.ts";
import { CANCELLED } from "./support/halt.ts";
import { resumeTargets } from "./support/resume.ts";
import type { Run, StepResult } from "./support/run.ts";

const LONGEST_POOL_WAIT_SECONDS = 2 * 3600;
const POOL_RETRY_SECONDS = 10;

const NO_LONGER_SELECTED = { code: "not-selected", message: "It stopped matching the request before the work began." };

/** Returns how long to wait, if another operation has one of the pools or the selection is not final yet. */
async function takePools(run: Run, poolLocks: PoolLock[], busyWith?: string): Promise<number | undefined> {
  const rival = busyWith ? undefined : await lockPools(run.deps.store, run.operation, poolLocks);
  const waitingOn = busyWith ?? (rival && `the operation ${rival}, which is using the pool`);
  if (waitingOn === undefined) return undefined;
  const { blockedSince = run.clock.now() } = run.work;
  if (run.clock.secondsSince(blockedSince) > LONGEST_POOL_WAIT_SECONDS) {
    throw new Refusal("pool-locked", `Muster has waited too long for ${waitingOn}.`);
  }
  if (waitingOn !== run.work.waitingOn) await run.update({ waitingOn, blockedSince });
  return Math.ceil(POOL_RETRY_SECONDS * (0.5 + run.deps.random()));
}

function begin(run: Run, target: Target, assessed: AssessedTarget | undefined): Promise<Target> {
  const { ledger, clock, operation } = run;
  if (!assessed) return ledger.refuse(target, NO_LONGER_SELECTED);
  const { plan, start } = assessed;
  if (plan.error) return ledger.refuse(target, plan.error);
  if (!start) return ledger.settle(target, "unchanged");
  const minutes = "timeoutMinutes" in operation.request ? operation.request.timeoutMinutes : undefined;
  // A target in line has no deadline: its time starts when its turn does.
  const deadline = start.phase === "queued" || minutes === undefined ? undefined : clock.in(minutes * 60);
  return ledger.advance(target, start.phase, {
    deadline,
    warnings: plan.warnings.length > 0 ? plan.warnings : undefined,
    ...start,
  });
}

async function lockAndAssess(run: Run, selection: Selection): Promise<void> {
  const { deps, ledger, operation } = run;
  const { cluster } = selection;
  const ids = selection.instanceIds.toSorted();
  await selection.claim?.(operation);
  await ledger.open(ids);
  const isFirstAttempt = ledger.pending("validating").length === ledger.all().length;
  const pending = new Set(ledger.pending().map(({ id }) => id));
  const wanted = ids.filter((id) => pending.has(id));
  const locks = cluster ? await inParallel(wanted, (id) => lockInstance(deps, operation, cluster, id)) : [];

  const assessment = await selection.assess();
  const { targets, planDigest } = review(operation.request, assessment, refusalsById(wanted, locks));
  // Pods come and go while an approval is awaited, so what was approved then stands in for the plan.
  const promised = operation.approval?.extent ? undefined : operation.request.planDigest;
  if (isFirstAttempt && (promised ?? planDigest) !== planDigest) {
    throw new Refusal(PLAN_CHANGED.code, PLAN_CHANGED.message);
  }
  requireApproved(deps.config, operation, { ...assessment, targets: targets.map(({ plan }) => plan) });
  const assessed = new Map(targets.map((target) => [target.plan.id, target]));
  await inParallel(ledger.pending("validating"), (target) => begin(run, target, assessed.get(target.id)));
  const { pool, warnings } = assessment;
  const poolLocks = locksFor(operation, selection.pools);
  await run.update({ stage: "validated", pool, poolLocks, warnings, waitingOn: undefined, blockedSince: undefined });
}

/** The first step of every operation: the plan's own checks, made again under the locks. It touches no machine. */
export async function validateRequest(run: Run): Promise<StepResult> {
  const { request, cancelRequested, ancestors } = run.operation;
  if (run.work.stage === "reopened") {
    // The operation let go of its pools when it ended.
    const waitSeconds = await takePools(run, run.work.poolLocks ?? []);
    if (waitSeconds !== undefined) return { counts: { blocked: 1 }, waitSeconds };
    await resumeTargets(run);
  }
  if (run.work.stage === "new" && cancelRequested) await giveUp(run, CANCELLED);
  if (run.work.stage === "new") {
    try {
      const selection = await rulesOf(request).select(run.deps, request, {
        isChild: ancestors.length > 0,
        operationId: run.operation.id,
      });
      const waitSeconds = await takePools(run, locksFor(run.operation, selection.pools), selection.busyWith);
      delete run.state.marks[FAILING_SINCE];
      if (waitSeconds !== undefined) return { counts: { blocked: 1 }, waitSeconds };
      await lockAndAssess(run, selection);
    } catch (error) {
      const failure = lastingFailure(error);
      if (!failure) throw error;
      await giveUp(run, failure);
    }
  }
  return { counts: { blocked: 0 }, waitSeconds: 0 };
}
