import ipaddr from "ipaddr.js";
import { inParallel } from "../core/batches.ts";
import type { Cluster, Eligible } from "../core/config/clusters.ts";
import { CheckFailed, type Failure } from "../core/errors.ts";
import { JOIN_PERMISSIONS } from "../core/kubernetes-permissions.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { CloudCluster, Machine, Member } from "../core/ports/inventory.ts";
import type { JoinCandidate, Provider } from "../core/ports/provider.ts";
import { JOIN_OPTIONS, poolTraits, type Traits } from "../core/ports/traits.ts";
import type { JoinSettings } from "../core/requests/join-settings.ts";
import type { Erasure, PlannedTarget } from "../core/views/plan.ts";
import {
  loginFor,
  requireCloudCluster,
  requirePermissions,
  requirePool,
  requireUsable,
} from "../operations/preconditions.ts";
import { readScript } from "../operations/scripts.ts";
import { checkCloudKeys, checkHostAccess, poolKeyClash } from "./preflight.ts";

/** A pool that has passed every check that does not depend on the machine. */
export interface Destination extends JoinCandidate {
  provider: Provider;
  arrival: Pick<PlannedTarget, "hold" | "renames">;
  warnings: string[];
}

function checkLimits({ product, limits }: Traits, { kubernetesConfig, initializeScript = "" }: JoinSettings): void {
  const { labels, taints } = kubernetesConfig;
  const longestKey = Math.max(0, ...[...labels, ...taints].map(({ key }) => key.length));
  const measures: [string, number, number | undefined, string][] = [
    ["kubernetesConfig.labels", labels.length, limits.labels, "labels"],
    ["kubernetesConfig.taints", taints.length, limits.taints, "taints"],
    ["A key in kubernetesConfig", longestKey, limits.keyLength, "characters"],
    ["initializeScript", initializeScript.length, limits.scriptBytes, "bytes in Base64"],
  ];
  for (const [field, size, limit = Number.POSITIVE_INFINITY, unit] of measures) {
    if (size > limit)
      throw new CheckFailed("limit-exceeded", `${field} has ${size} ${unit}, and ${product} takes at most ${limit}.`);
  }
}

function checkOptions(traits: Traits, { pool, settings }: JoinCandidate): void {
  const { options } = poolTraits(traits, pool);
  const ignored = JOIN_OPTIONS.filter((option) => settings[option] !== undefined && !options.includes(option));
  if (ignored.length === 0) return;
  const isForDefault = ignored.every((option) => traits.defaultPool.options.includes(option));
  const fix = isForDefault ? "Join the default pool, or set it on this pool." : "Leave it out.";
  const message = `${traits.product} would ignore ${ignored.join(" and ")} in the pool ${pool?.name ?? "named"}. ${fix}`;
  throw new CheckFailed("option-unsupported", message);
}

function checkDefaultPoolCanBeMade(provider: Provider, { cluster, settings }: JoinCandidate): string {
  if (!provider.membership.createDefaultPool)
    throw new CheckFailed("pool-not-found", "The cluster has no default pool. Name a pool.");
  if ((settings.keyPair ?? cluster.login.keyPair ?? cluster.login.passwordSecret) === undefined) {
    const message = `The cluster has no default pool yet. Set clusters.${cluster.name}.login.keyPair so that Muster can create it, or name a pool.`;
    throw new CheckFailed("pool-not-found", message);
  }
  return "The cluster has no default pool yet. Muster will create it, and an undo will leave it there, empty.";
}

/** Throws `CheckFailed` if no machine could join that pool with these settings. */
export async function checkDestination(
  deps: Dependencies,
  cluster: Cluster,
  poolReference: string | undefined,
  sealedSettings: JoinSettings,
  { isChild = false } = {},
): Promise<Destination> {
  const provider = deps.provider(cluster);
  const settings = await readScript(deps.secrets, sealedSettings);
  // Skipped for a child: its parent checked the user's keys, and a node that returns to its pool keeps all its labels.
  if (!isChild) checkLimits(provider.traits, settings);
  const { labels, taints, startupTaints = [] } = settings.kubernetesConfig;
  checkCloudKeys(provider.traits, { labels, taints: [...taints, ...startupTaints] });
  checkHostAccess(provider, settings);
  await loginFor(deps, cluster, settings.keyPair);

  const cloudCluster = await requireCloudCluster(provider, cluster);
  requireUsable("cluster", cloudCluster);
  await requirePermissions(deps, cluster, [...JOIN_PERMISSIONS, ...(provider.traits.permissions ?? [])]);
  const pools = await provider.inventory.listPools(cluster.id);
  const pool =
    poolReference === undefined ? pools.find(({ isDefault }) => isDefault) : requirePool(pools, poolReference);

  const candidate = { cluster, cloudCluster, pool, settings };
  checkOptions(provider.traits, candidate);
  if (pool) {
    requireUsable("pool", pool);
    // An agent removes a start-up taint, so the pool must not be one to put it back.
    const clash = poolKeyClash(pool, { labels, taints, removeTaints: startupTaints });
    if (clash) throw new CheckFailed(clash.code, clash.message);
  }
  const { hold, renames } = poolTraits(provider.traits, pool);
  const arrival = { hold, renames: renames && !settings.keepInstanceName };
  return { ...candidate, provider, arrival, warnings: pool ? [] : [checkDefaultPoolCanBeMade(provider, candidate)] };
}

export const MACHINE_NOT_FOUND: Failure = {
  code: "instance-not-found",
  message: "The cloud shows no such machine. Check the id, the region, and that the account may describe instances.",
};

/** A name is never resolved for this, since whoever controls it could point it anywhere. */
function isInNetworks(id: string, networks: string[]): boolean {
  if (!ipaddr.IPv4.isValidFourPartDecimal(id) && !ipaddr.IPv6.isValid(id)) return false;
  const address = ipaddr.parse(id);
  return networks.map(ipaddr.parseCIDR).some((range) => range[0].kind() === address.kind() && address.match(range));
}

export function isEligible(rule: Eligible | undefined, machine: { id: string; tags: Record<string, string> }): boolean {
  if (!rule) return false;
  const tags = Object.entries(rule.tags ?? {});
  const hasTags = tags.length > 0 && tags.every(([key, value]) => machine.tags[key] === value);
  const isListed = [rule.instanceIds, rule.hosts].some((ids) => ids?.includes(machine.id));
  return (
    rule.any === true || hasTags || isListed || (rule.networks !== undefined && isInNetworks(machine.id, rule.networks))
  );
}

function howToBeEligible({ name, ssh, pools = {}, eligible }: Cluster, id: string): string {
  if (Object.hasOwn(pools, id)) return `If you meant the pool, write ${name}/${id}.`;
  if (!ssh) return "Check its id, then tag it or list it there.";
  return eligible?.networks && !ipaddr.isValid(id)
    ? "A name is not matched against its networks, so give the address, or add the name to its hosts."
    : "Check the address, then add it to its hosts or networks.";
}

export function checkEligible(cluster: Cluster, machine: Machine): Failure | undefined {
  if (isEligible(cluster.eligible, machine)) return undefined;
  return {
    code: "not-eligible",
    message: `The machine is not among those that clusters.${cluster.name}.eligible allows. ${howToBeEligible(cluster, machine.id)}`,
  };
}

function checkNetwork({ networkId }: CloudCluster, machine: Machine): Failure | undefined {
  if (machine.networkId === networkId) return undefined;
  return {
    code: "wrong-network",
    message: `The machine is in the network ${machine.networkId}, and the cluster in ${networkId}.`,
  };
}

/** Why the machine cannot be attached to any pool of the cluster, on any cloud. */
export function checkAttachable(
  { cluster, cloudCluster }: { cluster: Cluster; cloudCluster: CloudCluster },
  machine: Machine,
  member: Member | undefined,
): Failure | undefined {
  const ineligible = checkEligible(cluster, machine);
  if (ineligible) return ineligible;
  if (member) {
    const isNear = member.clusterId === cluster.id;
    // The message does not name the other cluster, which the caller may not be allowed to see.
    const place = isNear ? `the pool ${member.poolId} of this cluster` : "another cluster";
    const message = `The machine is a node in ${place}. Move it, or remove it first.`;
    return { code: isNear ? "in-another-pool" : "in-another-cluster", message };
  }
  if (!machine.isRunning)
    return { code: "instance-not-running", message: `The machine is ${machine.cloudState}. Start it first.` };
  return checkNetwork(cloudCluster, machine);
}

export function erasuresOfJoin(destination: Destination): Erasure[] {
  const { traits } = destination.provider;
  const { containerStoragePath: device } = destination.settings;
  const erasesData = device !== undefined || destination.provider.membership.checkPool(destination).erasesDataDisks;
  return [
    ...traits.attachErases.map((disk): Erasure => ({ disk, when: "attach" })),
    ...(erasesData ? [{ disk: "data", device, when: "attach" } as const] : []),
    ...traits.detachErases.map((disk): Erasure => ({ disk, when: "undo" })),
  ];
}

/** Why the machine could not join there once it has left its pool, if it could not. */
export function obstacleToRejoin(destination: Destination, machine: Machine, member: Member): Failure | undefined {
  const { provider } = destination;
  return (
    checkAttachable(destination, machine, undefined) ??
    provider.membership.checkPool(destination).refusal ??
    provider.membership.checkMachine(destination, machine, member).refusal
  );
}

/** Each pool that these members are in, as a destination for when they come back to it; or why it is none. */
export async function waysBack(
  deps: Dependencies,
  cluster: Cluster,
  states: { member: Member }[],
  settings: JoinSettings,
): Promise<Map<string, Destination | CheckFailed>> {
  const check = (poolId: string): Promise<Destination | CheckFailed> =>
    checkDestination(deps, cluster, poolId, settings).catch((error: unknown) => {
      if (error instanceof CheckFailed) return error;
      throw error;
    });
  const poolIds = new Set(states.map(({ member }) => member.poolId));
  return new Map(await inParallel(poolIds, async (poolId) => [poolId, await check(poolId)] as const));
}
