import { inParallel } from "../../core/batches.ts";
import { AccessDenied, Busy, CallRejected, Throttled } from "../../core/errors.ts";
import type { Member, Receipt } from "../../core/ports/inventory.ts";
import type { InTimeGuard } from "../../core/ports/scaling.ts";
import type { Intent, Work } from "../../core/records/operation.ts";
import type { Target, TargetRecord } from "../../core/records/target.ts";
import { rulesOf } from "../../kinds/index.ts";
import { isOurs, membersOf, TaskReader } from "../../nodes/members.ts";
import { CALL_PHASES, type Call, callArrived } from "../lifecycle.ts";
import type { Run } from "../steps/run.ts";
import { inTimeGuard, pauseAfter, requireInTime, sendingWindow } from "./protocol.ts";

/** Leaves out targets whose call is still unanswered: nothing may be decided about them yet. */
export function exceptUnanswered({ work }: Run, targets: Target[]): Target[] {
  const unanswered = new Set(work.intent?.instanceIds);
  return targets.filter(({ id }) => !unanswered.has(id));
}

export function recordArrival(
  run: Run,
  intent: Call,
  target: Target,
  changes: Partial<TargetRecord> = {},
): Promise<Target> {
  const { request } = run.operation;
  const minutes = rulesOf(request).timeoutMinutes(request) ?? 0;
  return run.ledger.advance(target, CALL_PHASES[intent.action].after, {
    ...callArrived(intent, run.clock.now()),
    ...(intent.action === "attach" && { deadline: run.clock.in(minutes * 60) }),
    ...changes,
  });
}

function afterFailure(run: Run, intent: Intent, error: unknown): Partial<Work> {
  const { clock, work, provider } = run;
  if (error instanceof CallRejected || error instanceof AccessDenied) return { intent: undefined };
  const blockedSince = work.blockedSince ?? clock.now();
  if (error instanceof Busy) return { intent: undefined, blockedSince, notBefore: pauseAfter(run, error) };
  if (error instanceof Throttled)
    return { intent: undefined, blockedSince, notBefore: clock.in(error.retryAfterSeconds ?? 0) };
  return { intent: { ...intent, settleBy: clock.in(provider.traits.settleSeconds) }, blockedSince };
}

/** Sends one attach or detach for a batch, and moves its targets on. If no answer comes, the intent stays for `resolveUnanswered`. */
export async function sendBatchOnce(
  run: Run,
  { action, poolId, batch }: Call & { batch: Target[] },
  call: (requireInTime: InTimeGuard) => Promise<Receipt>,
): Promise<void> {
  const { sendBy, settleBy } = sendingWindow(run);
  const intent = { action, poolId, instanceIds: batch.map(({ id }) => id), sendBy, settleBy };
  await run.update({ intent }, run.requireNoNewCancel);
  requireInTime(run, sendBy, `send the ${action}`);

  let receipt: Receipt;
  try {
    receipt = await call(inTimeGuard(run, sendBy));
  } catch (error) {
    await run.update(afterFailure(run, intent, error));
    throw error;
  }
  await inParallel(batch, (target) => recordArrival(run, intent, target, receipt));
  await run.update({ intent: undefined, blockedSince: undefined, waitingOn: undefined });
}

/**
 * The targets that a refusal of their batch is about. If the cloud blames one machine without naming it, there are
 * none yet: later batches are halved until it stands alone.
 */
export async function bisect(run: Run, batch: Target[], error: CallRejected | AccessDenied): Promise<Target[]> {
  if (batch.length === 1 || error instanceof AccessDenied || error.culprit === "request") return batch;
  const words = new Set(error.message.match(/\w+(?:[.-]\w+)*/g));
  const named = batch.filter(({ id, nodeId = id }) => words.has(id) || words.has(nodeId));
  if (named.length > 0 && named.length < batch.length) return named;
  await run.update({ batchLimit: Math.ceil(batch.length / 2) });
  return [];
}

const LOOK_EVERY_SECONDS = 10;

/** If the pool is never quiet for this long, the call is taken to have arrived, which at worst ends in an undo. */
const LONGEST_UNANSWERED_SECONDS = 3600;

function showsArrival(run: Run, intent: Intent, member: Member | undefined): boolean {
  if (intent.action === "attach") return member !== undefined && isOurs(run, intent.poolId, member);
  return member === undefined || member.phase === "Deleting";
}

/** The targets that the member list shows no change for, but whose machines the call has reached all the same. */
async function touchedAnyway(
  run: Run,
  intent: Intent,
  unseen: Target[],
  members: Map<string, Member>,
): Promise<Target[]> {
  // Where only its lost task would tell, a removal that has failed shows as a failed member. An undo's was so before.
  const hasFailed = ({ id, error }: Target): boolean | undefined =>
    members.get(id)?.detachFailed || (!error && members.get(id)?.phase === "Failed");
  if (intent.action === "detach") return unseen.filter(hasFailed);
  const absent = unseen.filter(({ id }) => !members.has(id));
  const machines = await run.provider.inventory.getMachines(absent.map(({ id }) => id));
  const fingerprints = new Map(machines.map(({ id, fingerprint }) => [id, fingerprint]));
  return absent.filter(({ id, fingerprint }) => fingerprints.get(id) !== fingerprint);
}

/**
 * Finds out what became of a call that went unanswered. Lists lag, so absence proves nothing: a target goes back in
 * line only after the settle time, with no work in flight in its pool and its machine unchanged.
 */
export async function resolveUnanswered(run: Run): Promise<void> {
  const { intent } = run.work;
  if (!intent || !run.isDue("doubt", LOOK_EVERY_SECONDS)) return;
  const { ledger, clock } = run;
  const unanswered = new Set(intent.instanceIds);
  const remaining = (): Target[] =>
    ledger.pending(CALL_PHASES[intent.action].before).filter(({ id }) => unanswered.has(id));

  // Asked before the list is read, so that a task which ends in between has left its mark there.
  const hasSettled = clock.hasPassed(intent.settleBy);
  const isQuiet =
    hasSettled &&
    !(await run.provider.membership.hasWorkInFlight(run.cluster.id, intent.poolId, run.operation.createdAt));
  const members = await membersOf(run, remaining());
  run.mark("doubt");
  const arrive = (arrived: Target[]): Promise<unknown> =>
    inParallel(arrived, (target) => {
      const leftInDoubt = intent.action === "detach" && !members.has(target.id);
      return recordArrival(run, intent, target, leftInDoubt ? { leftInDoubt } : {});
    });
  await arrive(remaining().filter(({ id }) => showsArrival(run, intent, members.get(id))));
  if (clock.secondsSince(intent.settleBy) > LONGEST_UNANSWERED_SECONDS) await arrive(remaining());
  if (remaining().length === 0) return run.update({ intent: undefined, blockedSince: undefined });

  if (!isQuiet) {
    const waitingOn = `word of whether an unanswered ${intent.action} call arrived`;
    const tasks = new TaskReader(run);
    await inParallel(remaining(), async (target) =>
      ledger.note(target, { waitingOn: await tasks.explain(target, waitingOn) }),
    );
    return;
  }
  await arrive(await touchedAnyway(run, intent, remaining(), members));
  await inParallel(remaining(), (target) => ledger.note(target, { waitingOn: undefined, wasInDoubt: true }));
  await run.update({ intent: undefined });
}
