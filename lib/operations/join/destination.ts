import type { Cluster } from "../../core/config/clusters.ts";
import { Refusal } from "../../core/errors.ts";
import { JOIN_RIGHTS } from "../../core/kubernetes-rights.ts";
import type { Cloud, JoinCandidate } from "../../core/ports/cloud.ts";
import { type CloudTraits, JOIN_OPTIONS, poolTraits } from "../../core/ports/cloud-traits.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { JoinSettings } from "../../core/requests/join.ts";
import type { PlannedTarget } from "../../core/views/plan.ts";
import { checkCloudKeys, poolKeyClash } from "../nodes/key-checks.ts";
import { loginFor, requireCloudCluster, requirePool, requireRights, requireUsable } from "../preconditions.ts";
import { unsealScript } from "../scripts.ts";

/** A pool that has passed every check that does not depend on the machine. */
export interface Destination extends JoinCandidate {
  cloud: Cloud;
  arrival: Pick<PlannedTarget, "hold" | "renames">;
  warnings: string[];
}

function checkLimits(
  { product, limits }: CloudTraits,
  { kubernetesConfig, initializeScript = "" }: JoinSettings,
): void {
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
      throw new Refusal("limit-exceeded", `${field} has ${size} ${unit}, and ${product} takes at most ${limit}.`);
  }
}

function checkOptions(traits: CloudTraits, { pool, settings }: JoinCandidate): void {
  const { options } = poolTraits(traits, pool);
  const ignored = JOIN_OPTIONS.filter((option) => settings[option] !== undefined && !options.includes(option));
  if (ignored.length === 0) return;
  const isForDefault = ignored.every((option) => traits.defaultPool.options.includes(option));
  const fix = isForDefault ? "Join the default pool, or set it on this pool." : "Leave it out.";
  const message = `${traits.product} would ignore ${ignored.join(" and ")} in the pool ${pool?.name ?? "named"}. ${fix}`;
  throw new Refusal("option-unsupported", message);
}

function checkDefaultPoolCanBeMade(cloud: Cloud, { cluster, settings }: JoinCandidate): string {
  if (!cloud.createDefaultPool) throw new Refusal("pool-not-found", "The cluster has no default pool. Name a pool.");
  if ((settings.keyPair ?? cluster.login.keyPair ?? cluster.login.passwordSecret) === undefined) {
    const message = `The cluster has no default pool yet. Set clusters.${cluster.name}.login.keyPair so that Muster can create it, or name a pool.`;
    throw new Refusal("pool-not-found", message);
  }
  return "The cluster has no default pool yet. Muster will create it, and an undo will leave it there, empty.";
}

/** Throws `Refusal` if no machine could join that pool with these settings. */
export async function checkDestination(
  deps: Dependencies,
  cluster: Cluster,
  poolReference: string | undefined,
  sealedSettings: JoinSettings,
  { isChild = false } = {},
): Promise<Destination> {
  const cloud = deps.cloud(cluster.account);
  const settings = await unsealScript(deps.secrets, sealedSettings);
  // A parent has checked what its user wrote, and a node that is going back takes all its labels with it.
  if (!isChild) checkLimits(cloud.traits, settings);
  checkCloudKeys(cloud.traits, settings.kubernetesConfig);
  await loginFor(deps, cluster, settings.keyPair);

  const cloudCluster = await requireCloudCluster(cloud, cluster);
  requireUsable("cluster", cloudCluster);
  await requireRights(deps, cluster, JOIN_RIGHTS);
  const pools = await cloud.listPools(cluster.id);
  const pool =
    poolReference === undefined ? pools.find(({ isDefault }) => isDefault) : requirePool(pools, poolReference);

  const candidate = { cluster, cloudCluster, pool, settings };
  checkOptions(cloud.traits, candidate);
  if (pool) {
    requireUsable("pool", pool);
    const clash = poolKeyClash(pool, settings.kubernetesConfig);
    if (clash) throw new Refusal(clash.code, clash.message);
  }
  const { hold, renames } = poolTraits(cloud.traits, pool);
  const arrival = { hold, renames: renames && !settings.keepInstanceName };
  return { ...candidate, cloud, arrival, warnings: pool ? [] : [checkDefaultPoolCanBeMade(cloud, candidate)] };
}
