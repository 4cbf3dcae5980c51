import { inBatches, inParallel } from "../../core/batches.ts";
import { AccessDenied, Busy, CallRejected, type Failure } from "../../core/errors.ts";
import type { Pool } from "../../core/ports/inventory.ts";
import type { AttachOrder, Login } from "../../core/ports/provider.ts";
import { handovers, machineKey } from "../../core/records/machines.ts";
import type { Target } from "../../core/records/target.ts";
import { canaryFor } from "../../core/requests/join-settings.ts";
import type { Focus } from "../../core/workflow.ts";
import { findConflicts } from "../../nodes/kube-nodes.ts";
import { attachToken } from "../../nodes/members.ts";
import { loginFor, permanentFailure, requireOwnKubeconfig } from "../../operations/preconditions.ts";
import { readScript } from "../../operations/scripts.ts";
import { bisect, recordArrival, sendBatchOnce } from "../../operations/send-once/membership.ts";
import { maySend } from "../../operations/send-once/protocol.ts";
import { halt } from "../../operations/steps/halt.ts";
import type { Run, StepResult } from "../../operations/steps/run.ts";
import type { JoinRequest } from "./definition.ts";
import { attachTogether, findSharers } from "./shared-attach.ts";

// The circuit breaker: which machines may be attached now, so that a bad image wipes one disk and not a hundred.

interface Tally {
  tried: number;
  proven: number;
  failed: number;
}

function tally(all: Target[]): Tally {
  const tried = all.filter(({ attachedAt }) => attachedAt !== undefined);
  const failed = tried.filter(({ error }) => error);
  const proven = tried.filter(
    ({ error, outcome, isReleasable }) => !error && (outcome === "succeeded" || isReleasable),
  );
  return { tried: tried.length, proven: proven.length, failed: failed.length };
}

/** Why no further machine may be attached, if none may. */
export function trippedBreaker(request: JoinRequest, all: Target[]): Failure | undefined {
  const { tried, failed } = tally(all);
  const culprit = all.find(
    ({ error, attachedAt }) => error && (attachedAt !== undefined || request.onFailure === "rollback-all"),
  );
  if (!culprit) return undefined;
  if (request.onFailure === "rollback-all") {
    return { code: "all-or-nothing", message: `${culprit.id} did not join, and onFailure is rollback-all.` };
  }
  if (tried <= canaryFor(request.canary, all.length)) {
    return {
      code: "canary-failed",
      message: `Not tried, because the canary ${culprit.id} failed: ${culprit.error?.message}`,
    };
  }
  if (failed > (request.maxFailures ?? failed)) {
    return {
      code: "too-many-failures",
      message: `Not tried, because ${failed} failed and maxFailures is ${request.maxFailures}.`,
    };
  }
  return undefined;
}

/**
 * How many more may be attached now. Under `maxFailures` each wave waits for the one before, and is as large as the
 * number that have proved themselves, or as the failures still allowed plus one.
 */
function waveSize(request: JoinRequest, all: Target[]): number {
  const { tried, proven, failed } = tally(all);
  const canary = canaryFor(request.canary, all.length);
  if (trippedBreaker(request, all)) return 0;
  if (tried < canary) return canary - tried;
  if (tried === canary && proven < canary) return 0;
  if (request.maxFailures === undefined) return all.length;
  return tried > proven + failed ? 0 : Math.max(proven, request.maxFailures + 1 - failed);
}

/** An attach is normally over within this. One that is not may be stuck, and is no longer waited for unasked. */
const ATTACH_SECONDS = 300;

function isAttachUnderWay({ ledger, clock }: Run): boolean {
  return ledger
    .pending("joining")
    .some(({ attachedAt }) => attachedAt !== undefined && clock.secondsSince(attachedAt) < ATTACH_SECONDS);
}

/** Whether the pool would refuse another batch, being busy with this join's last. */
function isPoolOccupied(run: Run): boolean {
  return run.provider.traits.takesOneWriteAtATime === true && isAttachUnderWay(run);
}

/** Whether nothing in line may be attached before a machine that is already in flight gets further. */
function isLineAtRest(run: Run): boolean {
  const { ledger } = run;
  if (ledger.pending("queued").length === 0 || isPoolOccupied(run)) return true;
  return waveSize(run.request("join"), ledger.all()) === 0;
}

/** The machines to attach now, in the order of the request, so that the first one named is the canary. */
export function nextWave(run: Run): Target[] {
  const request = run.request("join");
  if (!maySend(run) || run.work.halted || run.operation.cancelRequested) return [];
  if (!run.ledger.isWhole || isLineAtRest(run)) return [];
  const queued = new Map(run.ledger.pending("queued").map((target) => [target.id, target]));
  return request.instanceIds.flatMap((id) => queued.get(id) ?? []).slice(0, waveSize(request, run.ledger.all()));
}

// While a few machines join and many wait in line or are done, the rounds of the wait read only the few.
// Otherwise a join that goes batch by batch would cost the square of its size.

/** The breaker counts over every target, and the line moves once the attach is over. */
function isAllWell(run: Run): boolean {
  const hasFailure = run.ledger.all().some(({ error, attachedAt }) => error && attachedAt !== undefined);
  return !hasFailure && isAttachUnderWay(run);
}

/** Call before deciding anything about the join as a whole. */
export async function widenIfDue(run: Run): Promise<void> {
  if (!run.ledger.isWhole && !isAllWell(run)) await run.ledger.widen();
}

function rangeInFlight({ ledger }: Run): Pick<Focus, "from" | "to"> | undefined {
  const inFlight = ledger.pending().filter(({ phase }) => phase !== "queued");
  const [from, to] = [inFlight[0]?.id, inFlight.at(-1)?.id];
  return from && to ? { from, to } : undefined;
}

/** The targets that the next round may confine itself to, if it may. */
export function nextFocus(run: Run): Focus | undefined {
  const { ledger, work, operation } = run;
  if (!ledger.isWhole) return run.state.focus && { ...run.state.focus, ...rangeInFlight(run) };
  const isPlain = !work.intent && !work.halted && !operation.cancelRequested;
  if (!isPlain || run.request("join").onFailure === "rollback-all") return undefined;
  if (!isAttachUnderWay(run) || !isLineAtRest(run)) return undefined;

  const range = rangeInFlight(run);
  const inRange = ledger.all().filter(({ id }) => range && range.from <= id && id <= range.to);
  return range && inRange.length <= ledger.all().length / 2 ? { ...range, turn: work.turn } : undefined;
}

/** Records for good that the machine is the user's own, so that no later scale-in or destroy can take it. */
export async function recordHandover({ deps, cluster, operation, clock }: Run, { id }: Target): Promise<void> {
  await deps.store.create(handovers, {
    machine: machineKey(deps.config, cluster, id),
    operationId: operation.id,
    at: clock.now(),
  });
}

async function createDefaultPool(run: Run, login: Login): Promise<Pool> {
  const { provider, cluster } = run;
  await run.update({ blockedSince: run.work.blockedSince ?? run.clock.now() });
  await provider.membership.createDefaultPool?.(cluster, login);
  const pool = (await provider.inventory.listPools(cluster.id)).find(({ isDefault }) => isDefault);
  if (!pool) throw new Busy("The default pool is being created");
  await run.update({ pool });
  return pool;
}

/** The plan may be hours old. Returns the machines whose new Node can be mistaken for no other, and refuses the rest. */
async function clearConflicts(run: Run, batch: Target[]): Promise<Target[]> {
  const newcomers = batch.map(({ id, privateIp, staleNodes }) => ({ instanceId: id, privateIp, staleNodes }));
  const conflicts = await findConflicts(run, newcomers);
  // Fails if this handler is late, and what it has found is the Node of an attach that another has sent.
  if ([...conflicts.values()].some(({ stale, refusal }) => stale.length > 0 || refusal)) await run.fence();
  await inParallel(batch, async (target) => {
    const { stale = [], refusal } = conflicts.get(target.id) ?? {};
    // After an unanswered attach, a Node may be that call's own.
    if (target.wasInDoubt) return;
    if (refusal) return void (await run.ledger.refuse(target, refusal));
    for (const node of stale) {
      run.requireFresh();
      await run.confirm(target);
      await run.kubernetes.deleteNode(node);
    }
  });
  return batch.filter((target) => run.ledger.current(target).outcome === "pending");
}

/** The machines of a batch that are to be sent, each recorded as handed over. */
async function clearForAttach(run: Run, batch: Target[]): Promise<Target[]> {
  const clear = await clearConflicts(run, batch);
  if (run.request("join").onFailure === "rollback-all" && run.ledger.all().some(({ error }) => error)) return [];
  await inParallel(clear, (target) => recordHandover(run, target));
  return clear;
}

async function attachBatch(
  run: Run,
  batch: Target[],
  order: Omit<AttachOrder, "instanceIds" | "token">,
): Promise<void> {
  const instanceIds = batch.map(({ id }) => id);
  const machines = new Map(batch.flatMap(({ id, machine }) => (machine ? [[id, machine]] : [])));
  const call = { action: "attach" as const, poolId: order.pool.id, batch };
  const sharers = await findSharers({ run, batch }, { due: nextWave, clear: clearForAttach });
  if (sharers.length > 0) {
    return attachTogether({ run, batch }, sharers, order.pool.id, (all) =>
      run.provider.membership.attach({ ...order, instanceIds: all, token: attachToken(run, all) }),
    );
  }
  try {
    await sendBatchOnce(run, call, () =>
      run.provider.membership.attach({ ...order, instanceIds, machines, token: attachToken(run, instanceIds) }),
    );
  } catch (error) {
    if (!(error instanceof CallRejected || error instanceof AccessDenied)) throw error;
    await inParallel(await bisect(run, batch, error), (target) =>
      // The cloud may be objecting to the earlier, unanswered call, having acted on it after all.
      target.wasInDoubt
        ? recordArrival(run, call, target, { warnings: [error.message] })
        : run.ledger.refuse(target, { code: "attach-refused", message: error.message }),
    );
  }
}

/** Attaches the next wave, a batch to a call. This is the step that erases disks. */
export async function addToNodePool(run: Run): Promise<StepResult> {
  // In the ledger's order, so that a batch is one range of it.
  const due = new Set(nextWave(run));
  const wave = run.ledger.all().filter((target) => due.has(target));
  if (wave.length === 0) return {};
  const { deps, provider, cluster } = run;
  try {
    await requireOwnKubeconfig(deps, cluster);
    const settings = await readScript(deps.secrets, run.request("join"));
    const login = await loginFor(deps, cluster, settings.keyPair);
    const pool = run.work.pool ?? (await createDefaultPool(run, login));
    for (const batch of inBatches(wave, Math.min(provider.traits.attachBatch, run.work.batchLimit ?? wave.length))) {
      if (isPoolOccupied(run)) break;
      const clear = await clearForAttach(run, batch);
      if (clear.length > 0) await attachBatch(run, clear, { cluster, pool, settings, login });
    }
  } catch (error) {
    const failure = permanentFailure(error);
    if (!failure) throw error;
    await halt(run, failure);
  }
  return { waitSeconds: run.ledger.pending("joining").length > 0 && !provider.membership.advance ? 5 : 0 };
}
