import { inParallel } from "../core/batches.ts";
import type { Failure } from "../core/errors.ts";
import type { Machine, Member, Pool } from "../core/ports/inventory.ts";
import { nodeIdentityOf, type Target } from "../core/records/target.ts";
import { someOf } from "../core/views/phrases.ts";
import { shortfallOf } from "../operations/preconditions.ts";
import type { Run } from "../operations/steps/run.ts";

import { recordDepartures } from "./departed.ts";
import { findNodes } from "./kube-nodes.ts";
import { forgetNode } from "./managed-nodes.ts";
import { LONGEST_LIST_LAG_SECONDS } from "./members.ts";
import { wasHandedOver } from "./origin.ts";
import { restoreMachine } from "./restore.ts";

/**
 * The members that the cluster's pools have bought since the operation began. A pool that loses a machine may make up
 * its size before Muster sees it short, and no resize can run beside this operation to explain a purchase.
 */
async function findReplacements({ deps, provider, cluster, operation }: Run, listed: Member[]): Promise<Member[]> {
  const isNew = (createdAt = ""): boolean => Date.parse(createdAt) > operation.createdAt;
  const members = listed.filter(({ createdAt }) => isNew(createdAt));
  // Where the cloud does not say who bought a machine, one that somebody attached is older than the operation.
  const unexplained = members.filter(({ isBought }) => isBought === undefined).map(({ instanceId }) => instanceId);
  const machines = unexplained.length > 0 ? await provider.inventory.getMachines(unexplained) : [];
  const newMachines = new Set(machines.filter(({ createdAt }) => isNew(createdAt)).map(({ id }) => id));
  const bought = members.filter(({ instanceId, isBought }) => isBought ?? newMachines.has(instanceId));
  const kept = await inParallel(bought, async (member) =>
    (await wasHandedOver(deps, cluster, member.instanceId)) ? [] : [member],
  );
  return kept.flat();
}

/** A reinstalled machine is given this long to boot, so that it can be joined again at once. */
const BOOT_SECONDS = 300;

/** How long finalizers may hold up the deletion of a Node. */
const FINALIZE_SECONDS = 300;

export const MACHINE_MISSING = {
  code: "machine-missing",
  message: "The cloud no longer shows this machine. Muster did not delete it; look in the account's audit log.",
};

export const STILL_BILLED = {
  code: "not-released",
  message:
    "The machine has left its pool, but the cloud kept it and still bills it. It may have deletion protection. Delete it yourself.",
};

/** A join that the cloud dropped by itself may have left its pool's size raised. */
function wasDropped({ attachedAt, detachedAt, leftInDoubt, poolShortfall }: Target): boolean {
  return attachedAt !== undefined && (detachedAt === undefined || leftInDoubt === true) && !poolShortfall;
}

/** The cluster's members, and those among them that may be replacements. */
interface Census {
  listed: Member[];
  bought: Member[];
}

/** A pool's count does not lag, so a member that the list lacks may be a machine that it has just bought. */
function mayHideReplacement({ clock }: Run, pool: Pool | undefined, { listed }: Census, since: number): boolean {
  if (pool?.desiredSize === undefined || clock.secondsSince(since) >= LONGEST_LIST_LAG_SECONDS) return false;
  return pool.size > listed.filter(({ poolId }) => poolId === pool.id).length;
}

/** What the pool has bought, or will buy, in place of a machine that Muster did not detach. */
function replacementIn(pool: Pool | undefined, { bought }: Census): Failure | undefined {
  const ids = bought.filter(({ poolId }) => poolId === pool?.id).map(({ instanceId }) => instanceId);
  if (!pool || ids.length === 0) return undefined;
  const message = `The machine has left, but the pool ${pool.name} has since bought ${someOf(ids)} to make up its size. Scale the pool down, or accept that.`;
  return { code: "pool-will-buy", message };
}

function shortfallIn(pool: Pool | undefined, { poolShortfall = 0 }: Target): Failure | undefined {
  if (!pool || shortfallOf(pool) <= poolShortfall) return undefined;
  const message = `The machine has left, but the pool ${pool.name} still wants ${pool.desiredSize} nodes and has ${pool.size}, so the cloud will buy one. Lower its desired size, or accept that.`;
  return { code: "pool-will-buy", message };
}

function awaitReplacement({ ledger }: Run, target: Target, vanishedAt: number): Promise<Target> {
  return ledger.note(target, { vanishedAt, waitingOn: "its pool, which may buy a machine in its place" });
}

/** A pool makes up for a machine that vanishes. The lists get time to show the new one, so that it can be named. */
function concludeVanished(run: Run, target: Target, pool: Pool | undefined, census: Census): Promise<Target> {
  const { ledger, clock, provider } = run;
  const { vanishedAt = clock.now() } = target;
  const replacement = replacementIn(pool, census);
  const mayShowYet =
    clock.secondsSince(vanishedAt) < provider.traits.settleSeconds || mayHideReplacement(run, pool, census, vanishedAt);
  if (!replacement && pool?.desiredSize !== undefined && mayShowYet && !clock.hasPassed(target.deadline))
    return awaitReplacement(run, target, vanishedAt);
  const cost = replacement ?? shortfallIn(pool, target);
  return ledger.markNeedsAttention(target, MACHINE_MISSING, undefined, cost ? [cost] : []);
}

async function conclude(
  run: Run,
  target: Target,
  machine: Machine | undefined,
  pool: Pool | undefined,
  census: Census,
): Promise<Target> {
  const { ledger, clock } = run;
  // It had left its pool before the operation began, and a person is accepting that.
  if (!machine && target.poolId === undefined)
    return ledger.end(target, "succeeded", { warnings: [MACHINE_MISSING.message] });
  if (!machine && !target.isBought) return concludeVanished(run, target, pool, census);
  const { missingSince = clock.now() } = target;
  if (machine && target.isBought) {
    if (clock.secondsSince(missingSince) >= BOOT_SECONDS)
      return ledger.markNeedsAttention(target, STILL_BILLED, undefined);
    return ledger.note(target, { missingSince, waitingOn: "the cloud to destroy the machine" });
  }
  if (machine && !machine.isRunning && clock.secondsSince(missingSince) < BOOT_SECONDS) {
    return ledger.note(target, { missingSince, waitingOn: `the machine, which is ${machine.cloudState}, to start` });
  }
  const unrestored = await restoreMachine(run, target, machine);
  if (unrestored) return unrestored;
  const shortfall = shortfallIn(pool, target);
  // The counts of a pool at work disagree for a while.
  if (shortfall && pool?.health === "busy")
    return ledger.note(target, { waitingOn: `the pool ${pool.name} to settle` });
  const cost = shortfall ?? (wasDropped(target) ? replacementIn(pool, census) : undefined);
  if (cost) return ledger.markNeedsAttention(target, cost, undefined);
  const { vanishedAt = clock.now() } = target;
  if (wasDropped(target) && mayHideReplacement(run, pool, census, vanishedAt) && !clock.hasPassed(target.deadline))
    return awaitReplacement(run, target, vanishedAt);
  if (machine?.leftover) await ledger.warn(target, machine.leftover);
  return ledger.end(target, target.error ? "rolled-back" : "succeeded");
}

function awaitDeletion({ ledger, clock }: Run, target: Target, nodeName: string): Promise<Target> {
  const { missingSince = clock.now() } = target;
  if (clock.secondsSince(missingSince) < FINALIZE_SECONDS) {
    return ledger.note(target, { missingSince, waitingOn: `Kubernetes to delete the Node ${nodeName}` });
  }
  const message = `The machine has left its pool, but the Node ${nodeName} is still there. Look for a finalizer on it, or a kubelet that registers it again.`;
  return ledger.markNeedsAttention(target, { code: "node-remains", message }, target.phase);
}

/** For targets that have left their pool: clears what the cloud leaves behind, and checks that the machine is whole. */
export async function concludeDepartures(run: Run, gone: Target[], selector?: string): Promise<void> {
  if (gone.length === 0) return;
  const { provider, cluster, kubernetes, deps } = run;
  const nodes = await findNodes(run, gone.map(nodeIdentityOf));
  await inParallel(gone, async (target) => {
    const node = nodes.get(target.id);
    await run.confirm(target);
    if (node) await kubernetes.deleteNode(node);
    await forgetNode(deps.store, cluster.id, target.id);
  });
  const remaining = await findNodes(run, gone.filter(({ id }) => nodes.has(id)).map(nodeIdentityOf));

  const machines = new Map(
    (await provider.inventory.getMachines(gone.map(({ id }) => id))).map((machine) => [machine.id, machine]),
  );
  const pools = new Map((await provider.inventory.listPools(cluster.id)).map((pool) => [pool.id, pool]));
  const mayBeReplaced = (target: Target): boolean =>
    wasDropped(target) || !(target.isBought || machines.has(target.id));
  const listed = gone.some(mayBeReplaced) ? await provider.inventory.listMembers(cluster.id) : [];
  const census = { listed, bought: await findReplacements(run, listed) };
  await recordDepartures(deps.store, cluster.id, gone, selector);
  await inParallel(gone, (target) => {
    const node = remaining.get(target.id);
    if (node) return awaitDeletion(run, target, node.name);
    return conclude(run, target, machines.get(target.id), pools.get(target.poolId ?? ""), census);
  });
}
