import { groupBy, inParallel } from "../../core/batches.ts";
import { Busy, CheckFailed, isTransient, Unavailable } from "../../core/errors.ts";
import { digest } from "../../core/hash.ts";
import { withCarried } from "../../core/node-change.ts";
import type { Machine, Pool, Receipt } from "../../core/ports/inventory.ts";
import type { KubeNode } from "../../core/ports/kubernetes.ts";
import type { MachineOrder, Maintenance, ScriptOrder } from "../../core/ports/maintenance.ts";
import { type MachineAction, nodeIdentityOf, type Target } from "../../core/records/target.ts";
import { MACHINE_NOT_FOUND } from "../../nodes/destination.ts";
import { drainTargets } from "../../nodes/drain/steps.ts";
import { findNodes } from "../../nodes/kube-nodes.ts";
import { membersOf } from "../../nodes/members.ts";
import { settingsToCarry } from "../../nodes/portable-settings.ts";
import { startRestoring } from "../../nodes/restore.ts";
import { permanentFailure } from "../../operations/preconditions.ts";
import { readScript } from "../../operations/scripts.ts";
import { hadNoEffect, pauseAfter, sendingWindow } from "../../operations/send-once/protocol.ts";
import type { Run, StepResult } from "../../operations/steps/run.ts";
import { waveRules } from "./assess.ts";
import { fail, NODE_DELETED } from "./outcome.ts";
import { joinPool, leavePool } from "./rejoin.ts";
import { ACTING, isTouched, stateOf, withState } from "./state.ts";
import { holdsPools } from "./turns.ts";

// Sends each drained node its script, reboot or reinstall, once. The order is recorded on the target before it is sent,
// under the target's revision, so of two handlers only one sends, and a handler that dies leaves the order in doubt.

/** A script's own time limit ends it on the host first, with its output. */
const SCRIPT_GRACE_SECONDS = 60;

export function maintenanceOf({ provider, cluster }: Run): Maintenance {
  if (provider.maintenance) return provider.maintenance;
  throw new Unavailable(`The nodes of ${cluster.name} can no longer be rolled`);
}

export function orderFor(run: Run, target: Target): MachineOrder {
  return {
    instanceId: target.id,
    nodeName: target.nodeName,
    token: `${run.operation.id}-${target.phase}-${digest(target.id).slice(0, 12)}`,
    hostKeys: run.request("roll").hostKeys,
    hasStarted: stateOf(target).order?.isAnswered,
  };
}

export function scriptOrderFor(run: Run, target: Target): ScriptOrder {
  const { script, timeoutMinutes } = run.request("roll");
  return {
    ...orderFor(run, target),
    timeoutSeconds: timeoutMinutes * 60,
    script: async () => (await readScript(run.deps.secrets, { initializeScript: script })).initializeScript ?? "",
  };
}

/** What a target records once its order is known to have arrived. */
export function arrival(run: Run, target: Target): Partial<Target> {
  const { order = { sentAt: run.clock.now(), isAnswered: false } } = stateOf(target);
  if (order.isAnswered) return {};
  const disks = target.planned?.erases.map(({ disk }) => disk);
  const what: Omit<MachineAction, "at"> =
    target.phase === "reimaging"
      ? { type: "wipe", disks }
      : { type: target.phase === "scripting" ? "script" : "reboot" };
  const actions = [...(target.actions ?? []), { ...what, at: order.sentAt }];
  return { actions, ...withState(target, { order: { ...order, isAnswered: true } }) };
}

/** Those with a call to send. One that is in doubt is sent again only to a machine that remembers its orders. */
export function toAct(run: Run): Target[] {
  const due = run.ledger.pending(...ACTING).filter((target) => {
    const { order, notBefore = 0 } = stateOf(target);
    const isUnsent = !order || (!order.isAnswered && maintenanceOf(run).isIdempotent);
    const isStopped = run.operation.cancelRequested || run.work.halted !== undefined;
    return isUnsent && run.clock.hasPassed(notBefore) && (!isStopped || isTouched(target));
  });
  return [...due, ...run.ledger.pending("between-pools")];
}

async function afterError(run: Run, before: Target, error: unknown, nodes: Map<string, KubeNode>): Promise<unknown> {
  const { ledger } = run;
  const wasUnsent = hadNoEffect(error) || error instanceof CheckFailed;
  // An earlier try that is still in doubt stays so.
  const unsent = wasUnsent ? { order: stateOf(before).order } : {};
  const state = withState(ledger.current(before), { ...unsent, notBefore: pauseAfter(run, error) });
  const waitingOn = isTransient(error) ? `an answer to its call (${error.message})` : undefined;
  const target = await ledger.note(before, { ...state, waitingOn, ...(wasUnsent && { deadline: before.deadline }) });
  if (isTransient(error)) return target;
  const failure = permanentFailure(error);
  if (!failure) throw error;
  return fail(run, target, nodes.get(target.id), {
    code: `${run.request("roll").action}-failed`,
    message: failure.message,
  });
}

async function send(
  run: Run,
  batch: Target[],
  nodes: Map<string, KubeNode>,
  call: () => Promise<Receipt>,
): Promise<void> {
  const { ledger, clock } = run;
  const sentAt = clock.now();
  const { sendBy } = sendingWindow(run);
  const seconds = run.request("roll").timeoutMinutes * 60;
  await inParallel(batch, async (target) => {
    if (stateOf(target).order) return run.confirm(target);
    const deadline = clock.in(seconds + (target.phase === "scripting" ? SCRIPT_GRACE_SECONDS : 0));
    return ledger.note(target, { deadline, ...withState(target, { order: { sentAt, isAnswered: false } }) });
  });
  let receipt: Receipt;
  try {
    if (clock.hasPassed(sendBy)) throw new Busy("The time in which to send it ran out");
    receipt = await call();
  } catch (error) {
    await inParallel(batch, (target) => afterError(run, target, error, nodes));
    return;
  }
  await inParallel(batch, (target) =>
    ledger.note(target, { ...arrival(run, ledger.current(target)), taskId: receipt.taskId, waitingOn: undefined }),
  );
}

/** People act between a drain and its act. Returns the targets that are still drained, and have a Node. */
async function stillDrained(run: Run, targets: Target[]): Promise<Target[]> {
  const { ledger } = run;
  const { action } = run.request("roll");
  const { drain } = waveRules(run.request("roll"));
  const untouched = targets.filter((target) => !isTouched(target));
  const verdicts = await drainTargets(run, untouched, drain, { erasesDisks: action === "reimage", isFinal: true });
  await inParallel(verdicts, async ({ target, node, refusal, waitingOn }) => {
    if (!node) await fail(run, target, node, NODE_DELETED);
    else if (refusal) await startRestoring(run, target, refusal);
    else if (waitingOn)
      await ledger.advance(target, "draining", { waitingOn, deadline: ledger.current(target).drain?.deadline });
  });
  return targets.map((target) => ledger.current(target)).filter(({ phase }) => phase && ACTING.includes(phase));
}

/**
 * Pods land on a node that is uncordoned while its script runs, perhaps by the script. They are evicted in the reboot's
 * own phase, since there is no way back from a script. Returns the targets that need not wait for that.
 */
async function emptiedAfterScript(run: Run, targets: Target[]): Promise<Target[]> {
  const scripted = targets.filter((target) => isTouched(target) && !stateOf(target).order && !target.isForced);
  const verdicts = await drainTargets(run, scripted, waveRules(run.request("roll")).drain);
  await inParallel(verdicts, async ({ target, node, refusal }) => refusal && fail(run, target, node, refusal));
  const occupied = new Set(
    verdicts.flatMap(({ target, refusal, waitingOn }) => (refusal || waitingOn ? target.id : [])),
  );
  return targets.filter(({ id }) => !occupied.has(id));
}

/** Records what the act is to change, and what has to outlive the Node, unless an order has gone out since the last record. */
function recordBaseline(
  run: Run,
  target: Target,
  node: KubeNode,
  machine: Machine | undefined,
  pools: Pool[],
): Promise<Target> {
  const { order, isCarryDue } = stateOf(target);
  if (order) return Promise.resolve(target);
  const present = settingsToCarry(
    node,
    run.provider.traits,
    pools.find(({ id }) => id === target.poolId),
  );
  const owed = isCarryDue ? target.carried : undefined;
  const managed = [...new Set([...(present.managed ?? []), ...(owed?.managed ?? [])])];
  const carried = { ...withCarried(present, owed), cordon: present.cordon || owed?.cordon, managed };
  const state = withState(target, {
    bootId: node.bootId,
    nodeUid: node.uid,
    isCarryDue: isCarryDue || target.phase === "reimaging",
  });
  return run.ledger.note(target, { carried, fingerprint: machine?.fingerprint, ...state });
}

async function reimage(
  run: Run,
  targets: Target[],
  pool: Pool,
  nodes: Map<string, KubeNode>,
  machines: Map<string, Machine>,
): Promise<void> {
  const { cluster } = run;
  const { imageId } = run.request("roll");
  const { inPlace, setPoolImage } = maintenanceOf(run).reimage ?? {};
  try {
    if (imageId !== undefined) await setPoolImage?.(cluster, pool, imageId);
  } catch (error) {
    await inParallel(targets, (target) => afterError(run, target, error, nodes));
    return;
  }
  if (!inPlace) return leavePool(run, targets);
  const batch = targets.slice(0, inPlace.batch);
  const members = await membersOf(run, batch);
  const listed = batch.flatMap(({ id }) => {
    const [member, machine] = [members.get(id), machines.get(id)];
    return member?.poolId === pool.id && machine ? [{ member, machine }] : [];
  });
  const isListed = ({ id }: Target): boolean => listed.some(({ machine }) => machine.id === id);
  await inParallel(
    batch.filter((target) => !isListed(target)),
    (target) => fail(run, target, nodes.get(target.id), MACHINE_NOT_FOUND),
  );
  if (listed.length > 0)
    await send(run, batch.filter(isListed), nodes, () => inPlace.start({ cluster, pool, imageId, nodes: listed }));
}

export async function actOnNodes(run: Run): Promise<StepResult> {
  const { provider, cluster, ledger } = run;
  if (!(await holdsPools(run))) return { waitSeconds: 10 };
  const maintenance = maintenanceOf(run);
  const pools = await provider.inventory.listPools(cluster.id);
  if (ledger.pending("between-pools").length > 0) {
    await joinPool(run, pools);
    return { waitSeconds: 0 };
  }
  const drained = await stillDrained(run, await emptiedAfterScript(run, toAct(run)));
  const nodes = await findNodes(run, drained.map(nodeIdentityOf));
  const found = maintenance.isIdempotent ? [] : await provider.inventory.getMachines(drained.map(({ id }) => id));
  const machines = new Map(found.map((machine) => [machine.id, machine]));
  const prepared = await inParallel(drained, (target) => {
    const node = nodes.get(target.id);
    return node
      ? recordBaseline(run, target, node, machines.get(target.id), pools)
      : fail(run, target, node, NODE_DELETED);
  });
  await run.fence(run.requireNoNewCancel);
  run.requireFresh();

  const inPhase = groupBy(prepared, ({ outcome, phase }) => outcome === "pending" && phase);
  const sendEach = (phase: Target["phase"], call: (target: Target) => Promise<unknown> | undefined): Promise<unknown> =>
    inParallel(inPhase.get(phase) ?? [], (target) =>
      send(run, [target], nodes, async () => {
        await call(target);
        return {};
      }),
    );
  await sendEach("scripting", (target) => maintenance.runScript?.(scriptOrderFor(run, target)));
  await sendEach("rebooting", (target) => maintenance.reboot(orderFor(run, target)));
  for (const [poolId, targets] of groupBy(inPhase.get("reimaging") ?? [], (target) => target.poolId)) {
    const pool = pools.find(({ id }) => id === poolId);
    if (pool) await reimage(run, targets, pool, nodes, machines);
  }
  return { waitSeconds: provider.traits.pollSeconds ?? 5 };
}
