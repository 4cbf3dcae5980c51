import { inParallel } from "../../../lib/core/batches.ts";
import type { GroupNode } from "../../../lib/core/ports/node-groups.ts";
import type { GroupResize } from "../../../lib/core/records/group-resize.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import { positionOf } from "../../../lib/operations/node-groups/places.ts";
import type { Run } from "../support/run.ts";

/** A node that came or went. `trouble` is the state of one that came and is not running. */
export interface Moved {
  id: string;
  name: string;
  trouble?: string;
}

/** Those that came out well are first. */
export function movedNodes({ by, before }: GroupResize, nodes: GroupNode[]): Moved[] {
  const now = new Set(nodes.map(({ id }) => id));
  if (by < 0) return before.filter((id) => !now.has(id)).map((id) => ({ id, name: id }));
  const old = new Set(before);
  return nodes
    .filter(({ id }) => !old.has(id))
    .map(({ id, name, phase, cloudState }) => ({ id, name, trouble: phase === "Running" ? undefined : cloudState }))
    .sort((a, b) => Number(a.trouble !== undefined) - Number(b.trouble !== undefined));
}

/** Gives each place the node that filled or left it. A group fills from its lowest place, and empties from its highest. */
export async function conclude(run: Run, resize: GroupResize, nodes: GroupNode[]): Promise<void> {
  const { ledger } = run;
  const { by, before } = resize;
  const moved = movedNodes(resize, nodes);
  const message = `EMR ended the scale with ${nodes.length} nodes where ${before.length + by} were asked for, and gives no reason. Its console's operation log may.`;
  const shortfall = { code: "shortfall", message };
  if (moved.length < Math.abs(by)) await run.update({ error: shortfall });

  async function settle(target: Target, node: Moved | undefined): Promise<Target> {
    if (!node) return ledger.refuse(target, shortfall);
    const named = { nodeId: node.id, nodeName: node.name };
    if (!node.trouble) return ledger.settle(target, "succeeded", named);
    const message = `The new node ${node.name} is ${node.trouble}. EMR cannot be told to remove it: see to it in the console.`;
    return ledger.strand(await ledger.note(target, named), { code: "node-not-running", message }, undefined);
  }

  const places = ledger
    .all()
    .filter(({ poolId }) => poolId !== undefined)
    .sort((a, b) => Math.sign(by) * (positionOf(a.id) - positionOf(b.id)));
  const open = [...places.entries()].filter(([, { outcome }]) => outcome === "pending");
  await inParallel(open, ([index, target]) => settle(target, moved[index]));
}
