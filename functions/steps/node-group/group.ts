import { inParallel } from "../../../lib/core/batches.ts";
import type { Failure } from "../../../lib/core/errors.ts";
import type { GroupNode, NodeGroup } from "../../../lib/core/ports/node-groups.ts";
import type { Run } from "../support/run.ts";

/** How long EMR's lists are given to show a change. */
export const SETTLE_SECONDS = 60;

export interface Sighting {
  group: NodeGroup;
  /** Absent while the group is busy, when they cannot be counted. */
  nodes?: GroupNode[];
}

export async function refusePending({ ledger }: Run, failure: Failure): Promise<void> {
  await inParallel(ledger.pending(), (target) => ledger.refuse(target, failure));
}

/** If the group is gone, that ends every target. */
export async function lookAtGroup(run: Run, groupId: string): Promise<Sighting | undefined> {
  const { id, account } = run.cluster;
  const emr = run.deps.nodeGroups(account);
  const group = (await emr.listGroups(id)).find((each) => each.id === groupId);
  if (group) return { group, nodes: group.health === "ready" ? await emr.listNodes(id, groupId) : undefined };
  await refusePending(run, { code: "pool-not-found", message: `The node group ${groupId} has been deleted.` });
  return undefined;
}

export async function noteBusy({ ledger }: Run, { name, cloudState }: NodeGroup): Promise<void> {
  const waitingOn = `EMR, where ${name} is ${cloudState}`;
  await inParallel(ledger.pending(), (target) => ledger.note(target, { waitingOn }));
}
