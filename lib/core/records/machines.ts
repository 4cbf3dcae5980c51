import { z } from "zod";
import type { Cluster } from "../config/clusters.ts";
import type { Config } from "../config/config.ts";
import type { Collection } from "../ports/store.ts";
import { JOIN_OPTIONS } from "../ports/traits.ts";

/** Where an id means one machine: on one cloud, or behind one jump host, since private addresses repeat. */
export function realmOf({ accounts }: Config, { account, ssh }: Pick<Cluster, "account" | "ssh">): string {
  return account === undefined ? `ssh:${ssh?.jump?.host ?? ""}:${ssh?.port}` : `${accounts[account]?.cloud}`;
}

/** Names a machine whichever account entry or cluster it is reached through. */
export function machineKey(config: Config, cluster: Pick<Cluster, "account" | "ssh">, instanceId: string): string {
  return `${realmOf(config, cluster)}/${instanceId}`;
}

/** A machine that Muster was handed, and so must never destroy. These records never expire. */
const Handover = z.object({ machine: z.string(), operationId: z.string(), at: z.number() });

export const handovers: Collection<z.infer<typeof Handover>> = {
  name: "handover",
  format: 1,
  schema: Handover,
  key: ({ machine }) => ({ partition: machine, sort: "-" }),
};

/** A machine that Muster saw a pool buy, as the node `nodeId`. These records never expire either. */
const Purchase = Handover.extend({ nodeId: z.string() });

export const purchases: Collection<z.infer<typeof Purchase>> = {
  name: "purchase",
  format: 1,
  schema: Purchase,
  key: ({ machine }) => ({ partition: machine, sort: "-" }),
};

const pair = { key: z.string(), value: z.string() };

/** What Muster last made of a member node, against which drift is measured. */
const ManagedNode = z.object({
  clusterId: z.string(),
  instanceId: z.string(),
  poolId: z.string(),
  nodeName: z.string(),
  labels: z.array(z.object(pair)),
  taints: z.array(z.object({ ...pair, effect: z.string() })),
  cordon: z.boolean(),
  operationId: z.string(),
});
export type ManagedNode = z.infer<typeof ManagedNode>;

export const managedNodes: Collection<ManagedNode> = {
  name: "managed-node",
  format: 1,
  schema: ManagedNode,
  key: ({ clusterId, instanceId }) => ({ partition: clusterId, sort: instanceId }),
};

/** A standby machine whose join a scale had to undo. No scale tries it again until a person has joined it. */
const FailedStandby = z.object({ clusterId: z.string(), instanceId: z.string(), operationId: z.string() });

export const failedStandbys: Collection<z.infer<typeof FailedStandby>> = {
  name: "failed-standby",
  format: 1,
  schema: FailedStandby,
  key: ({ clusterId, instanceId }) => ({ partition: clusterId, sort: instanceId }),
};

/** The options with which Muster attached a member, as the node `nodeId`. A script is here as its hash. */
const Installation = z.object({
  clusterId: z.string(),
  instanceId: z.string(),
  nodeId: z.string(),
  options: z.partialRecord(z.enum(JOIN_OPTIONS), z.string()),
});

export const installations: Collection<z.infer<typeof Installation>> = {
  name: "installation",
  format: 1,
  schema: Installation,
  key: ({ clusterId, instanceId }) => ({ partition: clusterId, sort: instanceId }),
};

/** A way in which a request could name a node that has since left, so that repeating a removal is no error. */
const Departure = z.object({ clusterId: z.string(), reference: z.string() });

export const departures: Collection<z.infer<typeof Departure>> = {
  name: "departure",
  format: 1,
  schema: Departure,
  key: ({ clusterId, reference }) => ({ partition: clusterId, sort: reference }),
};

/**
 * Points at the operation that last took the machine. It is held for as long as that operation's target is pending
 * or needs attention, so the write that ends a target also frees it, and no crash can part the two.
 */
const InstanceLock = z.object({ machine: z.string(), operationId: z.string() });

export const instanceLocks: Collection<z.infer<typeof InstanceLock>> = {
  name: "instance-lock",
  format: 1,
  schema: InstanceLock,
  key: ({ machine }) => ({ partition: machine, sort: "-" }),
};

/** One operation's claim on a pool. It is held until that operation ends. */
export const PoolLock = z.object({ pool: z.string(), mode: z.enum(["shared", "exclusive"]), operationId: z.string() });
export type PoolLock = z.infer<typeof PoolLock>;

/** `turn` is that of the operation's work when a handler last took the lock. */
const TakenPoolLock = PoolLock.extend({ turn: z.number().optional() });

export const poolLocks: Collection<z.infer<typeof TakenPoolLock>> = {
  name: "pool-lock",
  format: 1,
  schema: TakenPoolLock,
  key: ({ pool, mode, operationId }) => ({ partition: pool, sort: `${mode} ${operationId}` }),
};
