import { inParallel } from "../core/batches.ts";
import { AccessDenied, CallRejected, type Failure } from "../core/errors.ts";
import { ANNOTATIONS, isRestored, type NodeChange, restorePatch, withOwnSettings } from "../core/node-change.ts";
import type { Machine, MachineSnapshot } from "../core/ports/inventory.ts";
import type { Provider } from "../core/ports/provider.ts";
import { nodeIdentityOf, type Target } from "../core/records/target.ts";
import type { Run } from "../operations/steps/run.ts";
import { untaintQueued } from "./drain/queue-taints.ts";
import { editNode, findNodes } from "./kube-nodes.ts";

const RESTORE_WITHIN_SECONDS = 900;

/** Fails a member that this operation did not attach. One whose Node it has not yet touched is simply refused. */
export function startRestoring({ ledger, clock }: Run, target: Target, error: Failure): Promise<Target> {
  const { before, queueTaint } = ledger.current(target);
  if (!before && !queueTaint) return ledger.refuse(target, error);
  return ledger.advance(target, "restoring", { error, deadline: clock.in(RESTORE_WITHIN_SECONDS) });
}

/** Gives each `restoring` target's Node back what it had before the change. */
export async function restoreNext(run: Run, forAll: NodeChange): Promise<void> {
  const { ledger } = run;
  const restoring = ledger.pending("restoring");
  const nodes = await findNodes(run, restoring.map(nodeIdentityOf));
  await inParallel(restoring, async (target) => {
    const { before } = target;
    const change = withOwnSettings(forAll, target.ownSettings);
    const node = nodes.get(target.id);
    if (!node) {
      const message = "The Node has gone from Kubernetes, so its earlier settings could not be put back.";
      return ledger.markNeedsAttention(target, { code: "node-missing", message }, undefined);
    }
    if (!before) {
      await untaintQueued(run, [target]);
      return ledger.end(target, "rolled-back");
    }
    // Bumps the resourceVersion even if there is nothing to put back, so that a delayed patch cannot still apply.
    const mark = { annotations: { [ANNOTATIONS.undo]: run.operation.id } };
    const marked = await editNode(run.accessTo(target), node, () => mark);
    const restored = await editNode(run.accessTo(target), marked, (current) => restorePatch(current, change, before));
    if (!isRestored(restored, change, before)) {
      const message =
        "The Node did not take back its earlier settings. Look for an admission webhook that rewrites Nodes.";
      return ledger.markNeedsAttention(target, { code: "restore-failed", message }, "restoring");
    }
    return ledger.end(target, "rolled-back");
  });
}

export async function giveUpOverdueRestores(run: Run): Promise<void> {
  const overdue = run.ledger.pending("restoring").filter(({ deadline }) => run.clock.hasPassed(deadline));
  const message =
    `The Node's earlier labels, taints and cordon could not be put back. ${run.work.waitingOn ?? ""}`.trim();
  await inParallel(overdue, (target) =>
    run.ledger.markNeedsAttention(target, { code: "restore-failed", message }, "restoring"),
  );
}

/** What has to be recorded of a machine before its attach: nothing, on a provider whose attach leaves it as it is. */
export function snapshotOfMachine({ membership }: Provider, machine: Machine): MachineSnapshot | undefined {
  if (!membership.setSecurityGroups && !membership.addTags) return undefined;
  return {
    tags: membership.addTags ? machine.tags : {},
    securityGroups: machine.securityGroups,
    details: machine.details,
  };
}

/** The tags that the machine has lost, or has with another value. Those that it has gained may be anybody's. */
function lostTags(before: MachineSnapshot, now: Machine): Record<string, string> | undefined {
  const lost = Object.entries(before.tags).filter(([key, value]) => now.tags[key] !== value);
  return lost.length > 0 ? Object.fromEntries(lost) : undefined;
}

/** The security groups that the machine had, if it has others now. */
function lostGroups({ securityGroups: before = [] }: MachineSnapshot, now: Machine): string[] | undefined {
  return before.length > 0 && before.toSorted().join() !== now.securityGroups?.toSorted().join() ? before : undefined;
}

// An attach can replace a machine's security groups and drop its tags, and a detach gives neither back.

const SHOW_WITHIN_SECONDS = 300;

function describeTags(tags: Record<string, string>): string {
  return `tags (${Object.entries(tags)
    .map(([key, value]) => `${key}=${value}`)
    .join(", ")})`;
}

/**
 * Gives a machine whose join was undone its security groups and tags back. Returns nothing once it has been seen to
 * have them; until then, its target, which waits or has the difference as a leftover.
 */
export async function restoreMachine(
  run: Run,
  target: Target,
  machine: Machine | undefined,
): Promise<Target | undefined> {
  if (!machine || !target.machine) return undefined;
  const { ledger, clock, provider } = run;
  const groups = lostGroups(target.machine, machine);
  const tags = lostTags(target.machine, machine);
  if (!groups && !tags) return undefined;

  const lost = [groups && `security groups (${groups.join(", ")})`, tags && describeTags(tags)]
    .filter(Boolean)
    .join(" and ");
  const markNeedsAttention = async (why: string, resumeAt?: Target["phase"]): Promise<Target> => {
    const message = `The machine has left its pool, but its ${lost} could not be put back. ${why}`;
    await ledger.note(target, { machineRestoredAt: undefined });
    return ledger.markNeedsAttention(target, { code: "machine-not-restored", message }, resumeAt);
  };
  const { machineRestoredAt = clock.now() } = target;
  if (clock.secondsSince(machineRestoredAt) > SHOW_WITHIN_SECONDS)
    return markNeedsAttention("The cloud shows no change.");
  try {
    if (groups) await run.confirm(target).then(() => provider.membership.setSecurityGroups?.(machine, groups));
    if (tags) await run.confirm(target).then(() => provider.membership.addTags?.(machine, tags));
  } catch (error) {
    // A permission can be granted, and then a cleanup tries again. A group that has been deleted is for a person.
    if (error instanceof AccessDenied) return markNeedsAttention(error.message, target.phase);
    if (error instanceof CallRejected) return markNeedsAttention(error.message);
    throw error;
  }
  return ledger.note(target, { machineRestoredAt, waitingOn: `the machine to show its ${lost} again` });
}

/**
 * A machine that stays keeps the cluster's groups, but needs its tags: they may be what makes it eligible. Returns the
 * leftover of each that cannot have them back, by instance id.
 */
export async function restoreTags(run: Run, targets: Target[]): Promise<Map<string, Failure>> {
  const { provider } = run;
  const leftovers = new Map<string, Failure>();
  const tagged = targets.filter(({ machine }) => Object.keys(machine?.tags ?? {}).length > 0);
  if (tagged.length === 0) return leftovers;
  const found = await provider.inventory.getMachines(tagged.map(({ id }) => id));
  const machines = new Map(found.map((machine) => [machine.id, machine]));
  await inParallel(tagged, async (target) => {
    const machine = machines.get(target.id);
    const tags = machine && target.machine && lostTags(target.machine, machine);
    if (!tags) return;
    try {
      await run.confirm(target);
      await provider.membership.addTags?.(machine, tags);
    } catch (error) {
      if (!(error instanceof AccessDenied || error instanceof CallRejected)) throw error;
      const message = `The machine is in its pool, but its ${describeTags(tags)} could not be put back. ${error.message}`;
      leftovers.set(target.id, { code: "machine-not-restored", message });
    }
  });
  return leftovers;
}

/** The same for one machine whose outcome says something else already. A failure becomes its warning. */
export async function restoreTagsOrWarn(run: Run, target: Target): Promise<void> {
  const leftover = (await restoreTags(run, [target])).get(target.id);
  if (leftover) await run.ledger.warn(target, leftover.message);
}
