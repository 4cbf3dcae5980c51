import { inParallel } from "../../core/batches.ts";
import type { Failure } from "../../core/errors.ts";
import { nodeIdentityOf, type Target } from "../../core/records/target.ts";
import { STILL_BILLED } from "../../nodes/conclude-departures.ts";
import { LEAVE_WITHIN_SECONDS } from "../../nodes/departures.ts";
import { findNodes, holdNewNode } from "../../nodes/kube-nodes.ts";
import { membersOf, TaskReader } from "../../nodes/members.ts";
import { CANCELLED } from "../../operations/steps/halt.ts";
import type { Run } from "../../operations/steps/run.ts";

const LOOK_EVERY_SECONDS = 15;

/** Decides what becomes of a bought node that will not come into service. An autoscaler clears up its own. */
export function discard(run: Run, target: Target, error: Failure): Promise<Target> {
  const { ledger, clock, work } = run;
  const isKept = run.request("scale").onFailure === "keep" && error.code !== CANCELLED.code;
  if (isKept || work.pool?.autoscaling) return ledger.end(target, "kept", { error });
  return ledger.advance(target, "unwanted", { error, childId: undefined, deadline: clock.in(LEAVE_WITHIN_SECONDS) });
}

/** A cloud releases no node that is still being set up. Meanwhile one that comes up must take no pods. */
export async function watchUnwanted(run: Run): Promise<void> {
  const { ledger, clock } = run;
  const waiting = ledger.pending("unwanted").filter(({ canDetach }) => !canDetach);
  if (waiting.length === 0) return;
  const nodes = await findNodes(run, waiting.filter(({ registeredAt }) => !registeredAt).map(nodeIdentityOf));
  await inParallel(waiting, async (target) => {
    const node = nodes.get(target.id);
    if (!node) return;
    await holdNewNode(run.accessTo(target), node, { ...target, hold: "early" }, run.work.pool, run.provider.traits);
    await ledger.note(target, { registeredAt: clock.now() });
  });
  if (!run.isDue("unwanted", LOOK_EVERY_SECONDS)) return;

  const members = await membersOf(run, waiting);
  run.mark("unwanted");
  const tasks = new TaskReader(run);
  await inParallel(waiting, async (target) => {
    const member = members.get(target.id);
    if (member?.canDetach) return ledger.note(target, { canDetach: true, waitingOn: undefined });
    if (!member && (await tasks.isSurelyAbsent(target))) return concludeVanished(run, target);
    const waitingOn = `the cloud, which releases no node that is ${member?.cloudState ?? "unlisted"}`;
    if (!clock.hasPassed(target.deadline)) return ledger.note(target, { waitingOn });
    const message = `The machine is still in the pool, and billed. Muster was waiting on ${waitingOn}.`;
    return ledger.markNeedsAttention(target, { code: "not-released", message }, "unwanted");
  });
}

/** The cloud dropped the node by itself. */
async function concludeVanished({ provider, ledger }: Run, target: Target): Promise<Target> {
  const [machine] = await provider.inventory.getMachines([target.id]);
  return machine ? ledger.markNeedsAttention(target, STILL_BILLED, undefined) : ledger.end(target, "rolled-back");
}
