import { groupBy, inBatches, inParallel } from "../../core/batches.ts";
import { labelOf } from "../../core/labels.ts";
import type { Cloud, NodeClue } from "../../core/ports/cloud.ts";
import type { KubeNode, Kubernetes } from "../../core/ports/kubernetes.ts";

/** Keeps a selector's URL to a few kilobytes. */
const VALUES_PER_SELECTOR = 100;

export interface NodeSource {
  cloud: Cloud;
  kubernetes: Kubernetes;
}

async function selectByLabel({ cloud, kubernetes }: NodeSource, clues: NodeClue[]): Promise<Map<string, KubeNode[]>> {
  const { nodeLabel } = cloud.traits;
  const values = clues.flatMap((clue) => cloud.nodeLabelValue(clue) ?? []);
  const pages = await inParallel(inBatches(values, VALUES_PER_SELECTOR), (batch) =>
    kubernetes.listNodes(`${nodeLabel} in (${batch.join(",")})`),
  );
  return groupBy(pages.flat(), (node) => labelOf(node.labels, nodeLabel) ?? "");
}

/**
 * The Nodes of these machines, by instance id, at a cost that does not grow with the cluster. Where several Nodes
 * claim one machine, only the one that the cloud names counts. `byName` also tries the cloud's name for a Node
 * that lacks the cloud's label, at one request each.
 */
export async function findNodes(
  source: NodeSource,
  clues: NodeClue[],
  byName: (clue: NodeClue) => boolean = () => true,
): Promise<Map<string, KubeNode>> {
  const { cloud, kubernetes } = source;
  const labelled = await selectByLabel(source, clues);
  const found = new Map<string, KubeNode>();
  await inParallel(clues, async (clue) => {
    const candidates =
      labelled.get(cloud.nodeLabelValue(clue) ?? "")?.filter((node) => cloud.isNodeOf(node, clue)) ?? [];
    let node = candidates.length === 1 ? candidates[0] : candidates.find(({ name }) => name === clue.nodeName);
    if (!node && clue.nodeName !== undefined && byName(clue)) node = await kubernetes.getNode(clue.nodeName);
    if (node && cloud.isNodeOf(node, clue)) found.set(clue.instanceId, node);
  });
  return found;
}
