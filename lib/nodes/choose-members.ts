import type { Cluster } from "../core/config/clusters.ts";
import { CallRejected, CheckFailed, type Failure } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Member, Pool } from "../core/ports/inventory.ts";
import type { KubeNode, Permission } from "../core/ports/kubernetes.ts";
import type { TargetRecord } from "../core/records/target.ts";
import { MAX_TARGETS } from "../core/requests/shared.ts";
import { requireCluster } from "../operations/clusters.ts";
import type { KindRules, PoolClaim } from "../operations/kind.ts";
import { needsKubernetes, retryUnsuccessful } from "../operations/kind.ts";
import { requirePermissions, requirePool } from "../operations/preconditions.ts";
import { findNodes, type NodeSource } from "./kube-nodes.ts";

export function importIdOf({ clusterId, poolId, nodeId }: Member): string {
  return `${clusterId}|${poolId}|${nodeId}`;
}

/** Finds members by instance id, import id, node id or Kubernetes name. A display name is not unique, so it does not count. */
export class MemberIndex {
  private readonly byName = new Map<string | undefined, Member>();

  constructor(members: Member[]) {
    // Ids are entered last, so that no node's name can stand in for another machine's id.
    for (const member of members) this.byName.set(member.nodeName, member);
    for (const member of members) {
      for (const id of [member.nodeId, importIdOf(member), member.instanceId]) this.byName.set(id, member);
    }
  }

  find(reference: string): Member | undefined {
    return this.byName.get(reference);
  }
}

/** The members whose Nodes match a label selector. */
export async function membersMatching(
  { provider, kubernetes }: NodeSource,
  members: Member[],
  selector: string,
): Promise<Member[]> {
  let nodes: KubeNode[];
  try {
    nodes = await kubernetes.listNodes(selector);
  } catch (error) {
    throw error instanceof CallRejected
      ? new CheckFailed("selector-invalid", `Kubernetes cannot read the selector: ${error.message}`)
      : error;
  }
  const byName = new Map<string | undefined, KubeNode>(nodes.map((node) => [node.name, node]));
  return members.filter((member) => {
    const node = byName.get(member.nodeName);
    return node !== undefined && provider.inventory.isNodeOf(node, member);
  });
}

interface MemberRequest {
  clusterId: string;
  nodes?: string[];
  selector?: string;
  /** All the members of this pool, or those of them that match the selector. */
  nodePoolId?: string;
}

export interface MemberState {
  member: Member;
  node: KubeNode | undefined;
  pool: Pool | undefined;
}

export interface ChosenMembers extends NodeSource {
  cluster: Cluster;
  /** A name that matches no member stays as it was written. */
  instanceIds: string[];
  pools: PoolClaim[];
  /** The pool that the request names, if it names one. */
  pool?: Pool;
  /** How they stand now, by instance id. Called once they are locked. */
  look(): Promise<Map<string, MemberState>>;
}

export function notAMember({ name }: Cluster): Failure {
  return {
    code: "node-not-found",
    message: `No node of ${name} has that instance id, name or import id. \`muster nodes ${name}\` lists them.`,
  };
}

export function identityOf({ member, node }: MemberState): Partial<TargetRecord> {
  const { poolId, nodeId, privateIp } = member;
  return { poolId, nodeId, privateIp, nodeName: node?.name ?? member.nodeName };
}

export function poolSizesOf(states: MemberState[]): Record<string, number> {
  return Object.fromEntries(states.map(({ member, pool }) => [member.poolId, pool?.size ?? 0]));
}

/** The rules that every request which takes `nodes` or a `selector` shares. */
export function memberRules<R extends MemberRequest>(): Pick<
  KindRules<R>,
  "clusters" | "stack" | "named" | "isForOnePool" | "canPause" | "checkProvider" | "retry"
> {
  return {
    clusters: ({ clusterId }) => ({ clusterId }),
    named: ({ nodes = [] }) => nodes,
    stack: () => undefined,
    isForOnePool: false,
    canPause: false,
    checkProvider: needsKubernetes,
    retry: retryUnsuccessful((request, nodes) => ({ ...request, nodes, selector: undefined, nodePoolId: undefined })),
  };
}

/** How these members stand now, by instance id. */
export async function lookAtMembers(
  source: NodeSource,
  cluster: Cluster,
  instanceIds: string[],
): Promise<Map<string, MemberState>> {
  const { inventory } = source.provider;
  const members = await inventory.listMembers(cluster.id, instanceIds);
  const pools = new Map((await inventory.listPools(cluster.id)).map((pool) => [pool.id, pool]));
  const found = await findNodes(source, members);
  const stateOf = (member: Member): MemberState => ({
    member,
    node: found.get(member.instanceId),
    pool: pools.get(member.poolId),
  });
  return new Map(members.map((member) => [member.instanceId, stateOf(member)]));
}

export async function chooseMembers(
  deps: Dependencies,
  request: MemberRequest,
  permissions: Permission[],
  { hasInstanceIds = false } = {},
): Promise<ChosenMembers> {
  const cluster = await requireCluster(deps, request.clusterId);
  const source = { provider: deps.provider(cluster), kubernetes: deps.kubernetes(cluster) };
  await requirePermissions(deps, cluster, permissions);
  // Any other name takes a list of the whole cluster to resolve.
  const all = await source.provider.inventory.listMembers(cluster.id, hasInstanceIds ? request.nodes : undefined);
  const index = new MemberIndex(all);

  const { nodes = [], selector, nodePoolId } = request;
  const pool =
    nodePoolId === undefined
      ? undefined
      : requirePool(await source.provider.inventory.listPools(cluster.id), nodePoolId);
  const inPool = pool && all.filter(({ poolId, isVirtual }) => poolId === pool.id && !isVirtual);
  const matching = selector === undefined ? (inPool ?? []) : await membersMatching(source, inPool ?? all, selector);
  const references = [...nodes, ...matching.map(({ instanceId }) => instanceId).sort()];
  const instanceIds = [...new Set(references.map((reference) => index.find(reference)?.instanceId ?? reference))];
  const place = pool ? `${cluster.name}/${pool.name}` : cluster.name;
  if (instanceIds.length === 0)
    throw new CheckFailed(
      "nothing-selected",
      selector === undefined ? `${place} has no nodes.` : `No node of ${place} matches the selector.`,
    );
  if (instanceIds.length > MAX_TARGETS) {
    throw new CheckFailed(
      "too-many-nodes",
      `That comes to ${instanceIds.length} nodes of ${place}. Narrow it with a selector, to at most ${MAX_TARGETS}.`,
    );
  }
  const unknown = instanceIds.filter((id) => !index.find(id));
  const [offLimits] = (unknown.length > 0 && (await source.provider.membership.preflight?.offLimits(unknown))) || [];
  if (offLimits)
    throw new CheckFailed("control-plane", `${offLimits} is a control-plane node, which Muster never changes.`);
  const known = instanceIds.flatMap((id) => index.find(id) ?? []);

  const look = (): Promise<Map<string, MemberState>> =>
    lookAtMembers(
      source,
      cluster,
      known.map(({ instanceId }) => instanceId),
    );
  const poolIds = [...new Set(known.map(({ poolId }) => poolId))].sort();
  const pools = poolIds.map((poolId): PoolClaim => ({ clusterId: cluster.id, poolId, mode: "shared" }));
  return { ...source, cluster, instanceIds, pools, pool, look };
}
