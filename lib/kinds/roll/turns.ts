import { inParallel } from "../../core/batches.ts";
import { isoTime } from "../../core/clock.ts";
import type { Failure } from "../../core/errors.ts";
import type { PoolLock } from "../../core/records/machines.ts";
import type { Target } from "../../core/records/target.ts";
import { openingOf } from "../../core/schedules/window.ts";
import { admitted, isBetweenWaves, leaveLine } from "../../nodes/availability/waves.ts";
import { lookAtMembers, type MemberState, membersMatching, notAMember } from "../../nodes/choose-members.ts";
import { NOT_SHOWN } from "../../operations/approvals/extent.ts";
import type { AssessedTarget } from "../../operations/kind.ts";
import { lockInstance, lockPools, locksFor } from "../../operations/locks.ts";
import { goIdle, pauseEndsAt } from "../../operations/pause.ts";
import { freePools } from "../../operations/steps/free-pools.ts";
import { halt } from "../../operations/steps/halt.ts";
import type { Run } from "../../operations/steps/run.ts";
import { assessNodes, waveRules } from "./assess.ts";

// When a node's turn begins. A roll may last for weeks, so it locks only the nodes of the wave in hand, and while it is
// paused or outside its window it holds nothing and has no execution.

const LONGEST_POOL_WAIT_SECONDS = 2 * 3600;

const PAUSED_TOO_LONG: Failure = {
  code: "paused-too-long",
  message: "Not started: the roll was paused, and never resumed.",
};

/** Why no node may start now, and until when. */
function reasonToWait(run: Run): { waitingOn: string; until: number } | undefined {
  const { pause, id } = run.operation;
  if (pause) return { waitingOn: `\`muster resume ${id}\`, since ${pause.by} paused it`, until: pauseEndsAt(pause) };
  const { window } = run.request("roll");
  const until = window && openingOf(window, run.clock.now());
  if (until === undefined || run.clock.hasPassed(until)) return undefined;
  return { waitingOn: `its window, which opens at ${isoTime(until)}`, until };
}

export function nextWave(run: Run): Target[] {
  return reasonToWait(run) ? [] : admitted(run, waveRules(run.request("roll")));
}

/** A resize must not count or choose the nodes of a pool while some of them are being reinstalled. */
function poolLocksOf(run: Run): PoolLock[] {
  const poolIds = run.request("roll").action === "reimage" ? Object.keys(run.work.poolSizes ?? {}) : [];
  return locksFor(
    run.operation,
    poolIds.map((poolId) => ({ clusterId: run.cluster.id, poolId, mode: "shared" })),
  );
}

function letGoOfPools(run: Run): Promise<void> {
  return freePools(run, poolLocksOf(run), { poolLocks: [] });
}

/** Between waves, lets go of the pools. Returns whether it held any. */
export async function releasePools(run: Run): Promise<boolean> {
  if (!isBetweenWaves(run) || !run.work.poolLocks?.length) return false;
  await letGoOfPools(run);
  return true;
}

/** Between waves, ends the execution if no node may start. The tick, a resume or a cancel starts the next. */
export async function idleIfDue(run: Run): Promise<void> {
  const { ledger, clock } = run;
  const reason = reasonToWait(run);
  if (!reason || run.work.halted || !isBetweenWaves(run)) return;
  await ledger.widen();
  if (run.operation.pause && clock.hasPassed(reason.until)) return halt(run, PAUSED_TOO_LONG);
  const queued = ledger.pending("queued");
  if (queued.length === 0) return;
  await inParallel(queued, (target) =>
    ledger.note(target, { isUnlocked: true, deadline: undefined, waitingOn: undefined }),
  );
  await leaveLine(run);
  await letGoOfPools(run);
  await goIdle(run, reason);
}

async function takePools(run: Run, wave: Target[]): Promise<boolean> {
  const { ledger, clock } = run;
  const poolLocks = poolLocksOf(run);
  const rival = await lockPools(run.deps.store, run.operation, poolLocks);
  if (rival === undefined) {
    if (poolLocks.length > 0) await run.update({ poolLocks });
    return true;
  }
  await letGoOfPools(run);
  const waitingOn = `the operation ${rival}, which is using the pool`;
  const deadline = wave[0]?.deadline ?? clock.in(LONGEST_POOL_WAIT_SECONDS);
  await inParallel(wave, (target) => ledger.note(target, { waitingOn, deadline }));
  if (clock.hasPassed(deadline))
    await halt(run, { code: "pool-locked", message: `Muster has waited too long for ${waitingOn}.` });
  return false;
}

/** Takes the pools again if a late handler began this wave after they had been let go. */
export async function holdsPools(run: Run): Promise<boolean> {
  return Boolean(run.work.poolLocks?.length) || takePools(run, []);
}

/** A node that another operation has is waited for as long as a drain is. */
async function takeNode(run: Run, target: Target): Promise<boolean> {
  const { ledger, clock } = run;
  await ledger.note(target, { isUnlocked: undefined });
  const refusal = await lockInstance(run.deps, run.operation, run.cluster, target.id);
  if (!refusal) return true;
  const { deadline = clock.in(run.request("roll").drain.timeoutMinutes * 60) } = target;
  if (refusal.code !== "locked" || clock.hasPassed(deadline)) await ledger.refuse(target, refusal);
  else
    await ledger.note(target, { isUnlocked: true, deadline, waitingOn: "another operation, which is working on it" });
  return false;
}

function begin(run: Run, target: Target, assessed: AssessedTarget | undefined): Promise<Target> {
  const { ledger, clock, cluster } = run;
  const { nodes, drain, timeoutMinutes } = run.request("roll");
  if (!assessed && nodes) return ledger.refuse(target, notAMember(cluster));
  if (!assessed)
    return ledger.end(target, "unchanged", {
      warnings: ["When its turn came it had left its pool, or no longer matched the selector."],
    });
  const { plan, start } = assessed;
  if (plan.error) return ledger.refuse(target, plan.error);
  if (!start) return ledger.end(target, "unchanged");
  const wasShown = plan.erases.every(({ disk }) => target.planned?.erases.some((each) => each.disk === disk));
  if (!wasShown) return ledger.refuse(target, NOT_SHOWN);
  const minutes = start.phase === "draining" ? drain.timeoutMinutes : timeoutMinutes;
  return ledger.advance(target, start.phase, { ...start, deadline: clock.in(minutes * 60) });
}

/** Those that the request would still choose. A label is how people keep a node out of a roll. */
async function stillChosen(run: Run, wave: Target[]): Promise<MemberState[]> {
  const { selector } = run.request("roll");
  const states = await lookAtMembers(
    run,
    run.cluster,
    wave.map(({ id }) => id),
  );
  const inPool = wave.flatMap(({ id, poolId }) => {
    const state = states.get(id);
    return state && state.member.poolId === poolId ? [state] : [];
  });
  if (selector === undefined) return inPool;
  const matching = new Set(
    await membersMatching(
      run,
      inPool.map(({ member }) => member),
      selector,
    ),
  );
  // One that has lost its Node is refused for that.
  return inPool.filter(({ member, node }) => !node || matching.has(member));
}

/** Locks the nodes that the budget has admitted, checks them again, and starts those that pass. */
export async function startWave(run: Run): Promise<void> {
  const { deps, cluster } = run;
  const wave = nextWave(run);
  if (wave.length === 0 || !(await takePools(run, wave))) return;
  const isTaken = await inParallel(wave, (target) => takeNode(run, target));
  const taken = wave.filter((_target, index) => isTaken[index]);
  if (taken.length === 0) return;
  const assessed = await assessNodes(deps, cluster, run.request("roll"), await stillChosen(run, taken));
  const byId = new Map(assessed.map((each) => [each.plan.id, each]));
  await inParallel(taken, (target) => begin(run, target, byId.get(target.id)));
}
