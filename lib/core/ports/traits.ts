import type { Permission } from "./kubernetes.ts";

export type Disk = "system" | "data";

/** `cloud`: the node joins cordoned. `early`: Muster cordons the Node as soon as it registers. */
export type Hold = "cloud" | "early";

/** The settings of a join that not every pool honours. */
export const JOIN_OPTIONS = ["imageId", "initializeScript", "keyPair", "containerStoragePath"] as const;
export type JoinOption = (typeof JOIN_OPTIONS)[number];

export interface PoolTraits {
  hold: Hold;
  options: readonly JoinOption[];
  /** Whether the machine gets a new name unless `keepInstanceName` is set. */
  renames: boolean;
}

/** What a cloud can do, as data. Plans and workflows read this, and never ask which cloud they are on. */
export interface Traits {
  product: string;
  /** What messages call the thing that carries out an attach or a detach, if it is not "the cloud". */
  worker?: string;
  attachBatch: number;
  detachBatch: number;
  /** A pool refuses the next batch until it is done with the last. */
  takesOneWriteAtATime?: boolean;
  /**
   * Lets joins that wait for such a pool go in one call, if they agree on these: all the settings that the call or its
   * login uses. Only for a cloud whose attach takes neither a client token nor `machines`.
   */
  sharedAttachSettings?: readonly ("keepInstanceName" | "keyPair")[];
  hasClientToken: boolean;
  /** How long after an unanswered write its absence from the lists starts to mean something. */
  settleSeconds: number;
  /** Present where a join takes seconds and asking is not rationed: the shortest wait between two looks. */
  pollSeconds?: number;
  /** A Node registers with a taint and not cordoned, so a cordon that is not marked as the hold is somebody else's. */
  holdsByTaint?: true;
  attachErases: readonly Disk[];
  detachErases: readonly Disk[];
  defaultPool: PoolTraits;
  customPool: PoolTraits;
  limits: { labels?: number; taints?: number; keyLength?: number; scriptBytes?: number };
  /** The cloud owns label and taint keys under these domains. */
  reservedDomains: readonly string[];
  /** Single keys that the cloud owns, where the rest of their domain is open to users. */
  reservedKeys?: readonly string[];
  /** Taints that the cloud lifts itself once a node is set up. */
  startupTaints: readonly string[];
  /** The label by which Muster selects a machine's Node. */
  nodeLabel: string;
  /** What a join needs in Kubernetes, beyond what it needs everywhere. */
  permissions?: readonly Permission[];
}

export function workerOf({ worker = "cloud" }: Traits): string {
  return worker;
}

/** A default pool that has yet to be created counts as one. */
export function poolTraits(traits: Traits, pool: { isDefault: boolean } | undefined): PoolTraits {
  return pool === undefined || pool.isDefault ? traits.defaultPool : traits.customPool;
}
