import { groupBy, inBatches, inParallel } from "../core/batches.ts";
import { CallRejected, Conflict, type Failure } from "../core/errors.ts";
import { LabelValue, labelOf, type Taint, taintIdentity } from "../core/labels.ts";
import { ANNOTATIONS, afterChange, holdPatch, isInPlace } from "../core/node-change.ts";
import type { Pool } from "../core/ports/inventory.ts";
import type { KubeNode, Kubernetes, NodePatch } from "../core/ports/kubernetes.ts";
import type { NodeIdentity, Provider } from "../core/ports/provider.ts";
import type { Traits } from "../core/ports/traits.ts";
import type { TargetRecord } from "../core/records/target.ts";

/** Keeps a selector's URL to a few kilobytes. */
const VALUES_PER_SELECTOR = 100;

export interface NodeSource {
  provider: Provider;
  kubernetes: Kubernetes;
}

async function selectByLabel(
  { provider, kubernetes }: NodeSource,
  identities: NodeIdentity[],
): Promise<Map<string, KubeNode[]>> {
  const { nodeLabel } = provider.traits;
  const values = identities.flatMap((identity) => provider.inventory.nodeLabelValue(identity) ?? []);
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
  identities: NodeIdentity[],
  byName: (identity: NodeIdentity) => boolean = () => true,
): Promise<Map<string, KubeNode>> {
  const { provider, kubernetes } = source;
  const labelled = await selectByLabel(source, identities);
  const found = new Map<string, KubeNode>();
  await inParallel(identities, async (identity) => {
    const candidates =
      labelled
        .get(provider.inventory.nodeLabelValue(identity) ?? "")
        ?.filter((node) => provider.inventory.isNodeOf(node, identity)) ?? [];
    let node = candidates.length === 1 ? candidates[0] : candidates.find(({ name }) => name === identity.nodeName);
    if (!node && identity.nodeName !== undefined && byName(identity))
      node = await kubernetes.getNode(identity.nodeName);
    if (node && provider.inventory.isNodeOf(node, identity)) found.set(identity.instanceId, node);
  });
  return found;
}

// A kubelet takes over a Node that has its name, with that Node's labels, taints and provider id. Muster would take
// such a Node for the new one before the machine was even reinstalled, or never recognise it at all.

const HOSTNAME = "kubernetes.io/hostname";
const NAMES_PER_SELECTOR = 100;

export interface Newcomer extends NodeIdentity {
  /** Nodes that an earlier look found. */
  staleNodes?: string[];
  /** In a move: the Node that the machine has now, which is no conflict. */
  presentUid?: string;
}

export interface Conflicts {
  /** Dead Nodes that the machine itself left behind. They are deleted before it is attached. */
  stale: KubeNode[];
  refusal?: Failure;
}

function namesOf({ provider }: NodeSource, newcomer: Newcomer): string[] {
  const names = [provider.inventory.nodeLabelValue(newcomer), newcomer.privateIp, ...(newcomer.staleNodes ?? [])];
  return [...new Set(names)].flatMap((name) => (name && LabelValue.safeParse(name).success ? name : []));
}

async function nodesNamed({ kubernetes }: NodeSource, names: string[]): Promise<KubeNode[]> {
  const pages = await inParallel(inBatches(names, NAMES_PER_SELECTOR), (batch) =>
    kubernetes.listNodes(`${HOSTNAME} in (${batch.join(",")})`),
  );
  return pages.flat();
}

function refusalFor({ name, isReady }: KubeNode): Failure {
  const state = isReady ? "is Ready. Find out which machine runs it" : "is another machine's. Check that it is dead";
  return {
    code: "node-exists",
    message: `The Node ${name} has this machine's name or address, and ${state}, then clear it with: kubectl delete node ${name}`,
  };
}

/**
 * The existing Nodes that could be mistaken for those of machines that are no members yet, by instance id. Every Node
 * is read only where a pool names Nodes in its own way, so that the name cannot be foreseen.
 */
export async function findConflicts(
  source: NodeSource,
  newcomers: Newcomer[],
  hasOwnNodeNames = false,
): Promise<Map<string, Conflicts>> {
  // A provider that logs in to its hosts learns their real names there, and checks those itself.
  if (source.provider.membership.preflight) return new Map();
  const names = newcomers.flatMap((newcomer) => namesOf(source, newcomer));
  const nodes =
    hasOwnNodeNames && names.length > 0 ? await source.kubernetes.listNodes() : await nodesNamed(source, names);
  const byName = groupBy(nodes, (node) => labelOf(node.labels, HOSTNAME) ?? node.name);
  const byAddress = groupBy(nodes, (node) => node.internalIps[0] ?? "");

  return new Map(
    newcomers.map((newcomer) => {
      const named = namesOf(source, newcomer).flatMap((name) => byName.get(name) ?? []);
      const found = [
        ...new Set([...named, ...(newcomer.privateIp ? (byAddress.get(newcomer.privateIp) ?? []) : [])]),
      ].filter(({ uid }) => uid !== newcomer.presentUid);
      const stale = found.filter((node) => !node.isReady && source.provider.inventory.isNodeOf(node, newcomer));
      const other = found.find((node) => !stale.includes(node));
      return [newcomer.instanceId, { stale, refusal: other && refusalFor(other) }];
    }),
  );
}

/** The kubelet and the controllers write to a young Node often, so a conflict or two is ordinary. */
const MAX_ATTEMPTS = 6;

export const NOT_KEPT =
  "The Node did not keep its labels and taints. Look for an admission webhook that rewrites Nodes.";

export interface NodeAccess {
  kubernetes: Kubernetes;
  /** Throws unless the caller may still change the Node. A handler may run long after its time. */
  confirm(): Promise<void>;
}

/**
 * Patches the Node as it was read. If another writer got in first, reads it again and works the patch out afresh,
 * so that their change survives. `patchFor` returns nothing when there is nothing to do.
 */
export async function editNode(
  { kubernetes, confirm }: NodeAccess,
  node: KubeNode,
  patchFor: (current: KubeNode) => NodePatch | undefined,
): Promise<KubeNode> {
  let current = node;
  for (let attempt = 1; ; attempt++) {
    const patch = patchFor(current);
    if (!patch) return current;
    // Checked after the read: a handler that takes over later bumps the resourceVersion, so this patch then fails.
    await confirm();
    try {
      return await kubernetes.patchNode(current, patch);
    } catch (error) {
      const latest = error instanceof Conflict ? await kubernetes.getNode(node.name) : undefined;
      if (latest?.uid !== node.uid || attempt === MAX_ATTEMPTS) throw error;
      current = latest;
    }
  }
}

/** Holds the Node of a machine that the operation attached. One that was a member already is left in service. */
export async function holdNewNode(
  access: NodeAccess,
  node: KubeNode,
  { hold, operationId }: TargetRecord,
  pool: Pool | undefined,
  { holdsByTaint }: Traits,
): Promise<KubeNode> {
  if (hold === undefined) return node;
  const arrivesCordoned = (hold === "cloud" && !holdsByTaint) || pool?.cordon;
  return editNode(access, node, (current) => {
    // A handler that runs late must not hold a node again that its operation has since labelled and uncordoned.
    const isLabelled = current.annotations[ANNOTATIONS.operation] === operationId;
    return isLabelled ? undefined : holdPatch(current, operationId, arrivesCordoned);
  });
}

// An agent on the node lifts a start-up taint, so its absence says nothing. An annotation records that it was set.

function alreadySet(node: KubeNode): string[] {
  return node.annotations[ANNOTATIONS.startupTaints]?.split(",") ?? [];
}

/** Those that this Node has never had from Muster. */
export function unsetStartupTaints(node: KubeNode, taints: Taint[] = []): Taint[] {
  const set = alreadySet(node);
  return taints.filter((taint) => !set.includes(taintIdentity(taint)));
}

/** Sets each at most once, in the same write as its record. Throws `CallRejected` if the Node comes back without them. */
export async function setStartupTaints(access: NodeAccess, node: KubeNode, wanted?: Taint[]): Promise<KubeNode> {
  let taints: Taint[] = [];
  const tainted = await editNode(access, node, (current) => {
    taints = unsetStartupTaints(current, wanted);
    if (taints.length === 0) return undefined;
    return {
      taints: afterChange({ labels: [], taints: current.taints }, { labels: [], taints }).taints,
      annotations: { [ANNOTATIONS.startupTaints]: [...alreadySet(current), ...taints.map(taintIdentity)].join(",") },
    };
  });
  if (!isInPlace(tainted, { labels: [], taints })) throw new CallRejected("NotKept", NOT_KEPT);
  return tainted;
}
