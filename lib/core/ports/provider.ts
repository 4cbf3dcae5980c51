import type { Cluster } from "../config/clusters.ts";
import type { Failure } from "../errors.ts";
import type { JoinSettings } from "../requests/join-settings.ts";
import type { ServiceCidrFilters, VersionFilters } from "../resources/look-up-filters.ts";
import type { KubernetesVersionView, ServiceCidrView } from "../views/look-ups.ts";
import type { UnknownHostKey } from "../views/plan.ts";
import type { CloudCluster, Machine, MachineSnapshot, Member, Pool, Receipt } from "./inventory.ts";
import type { KubeNode, Kubernetes } from "./kubernetes.ts";
import type { Maintenance } from "./maintenance.ts";
import type { Provisioner } from "./resources.ts";
import type { Scaling } from "./scaling.ts";
import type { Traits } from "./traits.ts";

export interface Login {
  keyPair?: string;
  password?: string;
}

export interface JoinCandidate {
  cluster: Cluster;
  cloudCluster: CloudCluster;
  /** Absent when the default pool has yet to be created. */
  pool: Pool | undefined;
  settings: JoinSettings;
}

export interface Verdict {
  refusal?: Failure;
  warnings: string[];
  /** From `checkPool`: this pool's own disk layout can format a joining machine's data disks. */
  erasesDataDisks?: boolean;
  /** From `checkPool`: the name of a machine's Node cannot be told from its address. */
  hasOwnNodeNames?: boolean;
}

export interface AttachOrder {
  cluster: Cluster;
  pool: Pool;
  instanceIds: string[];
  /** By instance id, where the operation has recorded them. */
  machines?: ReadonlyMap<string, MachineSnapshot>;
  /** The same for the same order, so that a cloud with client tokens applies it once. At most 64 characters. */
  token: string;
  /** `initializeScript` is the script itself here, in Base64. Muster sets the labels and taints afterwards in any case. */
  settings: JoinSettings;
  login: Login;
}

/** Fingerprints that a person has accepted, by host. */
export type HostKeys = Record<string, string>;

/** What a request may say about hosts that Muster logs in to. */
export interface HostAccess {
  hostKeys?: HostKeys;
  /** A host that does not answer may leave without being reset. */
  unreachable?: boolean;
}

export interface HostVerdict {
  refusal?: Failure;
  name?: string;
  /** What would be done on the host, as a sentence. */
  description?: string;
  hostKey?: UnknownHostKey;
}

/** Checks that are made on the machines themselves, and change nothing. Each answers by instance id. */
export interface Preflight {
  /** Throws `AccessDenied` if this is one of the login's secrets, and no host could take it. */
  checkSecret(name: string): Promise<void>;
  /** Whether Muster can log in and become root. */
  login(instanceIds: string[]): Promise<Map<string, HostVerdict>>;
  /** Those that are `leaving` are judged as they will be once they have left. */
  attach(candidate: JoinCandidate, instanceIds: string[], leaving?: Member[]): Promise<Map<string, HostVerdict>>;
  detach(members: Member[], access: HostAccess): Promise<Map<string, HostVerdict>>;
  /** Whether each host is its member's Node, and can be rebooted or sent a script. It may ask only the first ones. */
  maintain(members: Member[], access: HostAccess): Promise<Map<string, HostVerdict>>;
  /** Those of these names that mean a control-plane node, which is no member. */
  offLimits(references: string[]): Promise<string[]>;
}

export interface AdvanceOrder {
  operationId: string;
  instanceIds: string[];
  /** Those whose join is still wanted. Of the others' joins, only what is running is followed. */
  mayStart: Set<string>;
  /** Throws unless the caller still holds the machine. */
  confirm(instanceId: string): Promise<void>;
  /** The attach's `initializeScript`, which no record may hold. */
  script(): Promise<string | undefined>;
}

export interface DetachOrder extends HostAccess {
  operationId: string;
  cluster: Cluster;
  pool: Pool;
  members: Member[];
  login: Login;
}

export interface CloudTask {
  state: "running" | "succeeded" | "failed";
  reason?: string;
  /** Reasons by instance id, for the machines that the task names as failed. */
  failures: Map<string, string>;
}

/** All that is known so far of which Node a machine will be. */
export interface NodeIdentity {
  instanceId: string;
  privateIp?: string;
  nodeId?: string;
  /** `Member.nodeName`, once the cloud lists it. */
  nodeName?: string;
}

/** What there is: the cluster, its pools, the machines, and which of them are members. It changes nothing. */
export interface Inventory {
  getCluster(clusterId: string): Promise<CloudCluster | undefined>;
  /** With the default pool, if there is one. */
  listPools(clusterId: string): Promise<Pool[]>;
  /** Unknown and deleted machines are left out. */
  getMachines(instanceIds: string[]): Promise<Machine[]>;
  /** The machines in a network that carry all these tags. */
  findMachines(networkId: string, tags: Record<string, string>): Promise<Machine[]>;
  /** The cluster's members: all, or those of these machines. An empty list matches none. The answer may lag. */
  listMembers(clusterId: string, instanceIds?: string[]): Promise<Member[]>;
  /** Where these machines are members, in this cluster or any other that shares its network. */
  findMemberships(cluster: CloudCluster, machines: Machine[]): Promise<Member[]>;

  /** The value that `traits.nodeLabel` has on this machine's Node, if the clue is enough to tell. */
  nodeLabelValue(identity: NodeIdentity): string | undefined;
  /** Whether a Node is this machine. A name alone never decides it. */
  isNodeOf(node: KubeNode, identity: NodeIdentity): boolean;
}

/** Bringing machines into a pool and taking them out. Each change is started by one call, and then observed. */
export interface Membership {
  /** What this provider alone asks of a join, whatever the machine. Makes no call. */
  checkPool(candidate: JoinCandidate): Verdict;
  /** What this provider alone asks of a machine, once it is out of the pool that it is `leaving`. Makes no call. */
  checkMachine(candidate: JoinCandidate, machine: Machine, leaving?: Member): Verdict;
  /** Why no machine can be detached from this pool and kept, if none can. Makes no call. */
  checkDetach?(cluster: Cluster, pool: Pool): Failure | undefined;

  /** Present where a cluster may lack a default pool. Succeeds if the pool is already there. */
  createDefaultPool?(cluster: Cluster, login: Login): Promise<void>;
  /** Adds the machines to the pool, erasing `traits.attachErases`; cordoned, if the pool's traits say `hold: "cloud"`. */
  attach(order: AttachOrder): Promise<Receipt>;
  /** Takes members out of their pool and keeps every machine. It does not drain. */
  detach(order: DetachOrder): Promise<Receipt>;
  /** Present where a scale-in would take a joined machine unless it is locked. Safe to repeat. */
  protect?(cluster: Cluster, members: Member[]): Promise<void>;
  unprotect?(cluster: Cluster, members: Member[]): Promise<void>;
  /** Present where an attach replaces a machine's security groups. Safe to repeat. */
  setSecurityGroups?(machine: Machine, groupIds: string[]): Promise<void>;
  /** Present where an attach may drop a machine's tags. Leaves its other tags alone, and is safe to repeat. */
  addTags?(machine: Machine, tags: Record<string, string>): Promise<void>;

  // These three are present where no cloud does the work, and Muster logs in to the machines.
  readonly preflight?: Preflight;
  /** Takes the next step of each attach or detach that is under way. Safe to repeat. */
  advance?(order: AdvanceOrder): Promise<void>;
  /** Deletes the credentials that an operation's attaches still hold. */
  revoke?(operationId: string, instanceIds: string[]): Promise<void>;

  /** Present where writes return a task. `undefined` once it has been forgotten. */
  getTask?(clusterId: string, taskId: string): Promise<CloudTask | undefined>;
  /** Whether the provider may still be acting on a call to this pool, made `since`, that its lists do not show yet. */
  hasWorkInFlight(clusterId: string, poolId: string, since?: number): Promise<boolean>;
  /** Present where a person can pause a task. Names one that is paused in the cluster, if any is. */
  describePause?(clusterId: string): Promise<string | undefined>;
}

/**
 * Whatever runs a cluster's nodes. A method makes as few calls as it can, follows every page, never resends a write or
 * sleeps, and throws only the errors of `errors.ts`. A write makes one call that changes anything, and makes it first.
 */
export interface Provider {
  readonly traits: Traits;
  readonly inventory: Inventory;
  readonly membership: Membership;
  /** Present where members can be rebooted, and perhaps re-imaged or sent a script. */
  readonly maintenance?: Maintenance;
  /** Present where a pool can buy machines. */
  readonly scaling?: Scaling;
  /** Present where a template can make clusters, pools and networks. */
  readonly provisioning?: Provisioner;
  /** Throws `CheckFailed` unless `kubernetes` is this cluster's. Absent where a cluster is whatever its kubeconfig leads to. */
  verifyKubeconfig?(cluster: Cluster, kubernetes: Kubernetes): Promise<void>;
}

/** What a cloud account has and offers, beyond any one cluster. */
export interface Catalog {
  /** All that the account has in its region. */
  listClusters(): Promise<CloudCluster[]>;
  /** These two are there on a cloud whose templates ask for them. Versions come newest first. */
  listVersions?(filters: VersionFilters): Promise<KubernetesVersionView[]>;
  suggestServiceCidr?(filters: ServiceCidrFilters): Promise<ServiceCidrView>;
  /**
   * Kubeconfig text that verifies TLS. A secret. Throws `Busy` while a new one is not yet usable. `refused` is an earlier
   * answer that the API server has turned down, and that must not be given again.
   */
  getKubeconfig(cluster: Cluster, refused?: string): Promise<{ text: string; expiresAt: number }>;
}

/** One cloud account in one region: the provider of all its clusters. */
export interface CloudProvider extends Provider {
  readonly scaling: Scaling;
  readonly provisioning: Provisioner;
  readonly catalog: Catalog;
}
