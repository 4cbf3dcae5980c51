import { type Cluster, HAS_NO_KUBERNETES } from "../core/config/clusters.ts";
import { AccessDenied, CallRejected, CheckFailed, type Failure } from "../core/errors.ts";
import { didYouMean } from "../core/input/nearest.ts";
import { describePermissions } from "../core/kubernetes-permissions.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { CloudCluster, Pool } from "../core/ports/inventory.ts";
import type { Permission } from "../core/ports/kubernetes.ts";
import type { Login, Provider } from "../core/ports/provider.ts";
import type { Scaling } from "../core/ports/scaling.ts";
import { hasKubernetes } from "./clusters.ts";

/** The failure that an error stands for, if asking again would only bring the same answer. */
export function permanentFailure(error: unknown): Failure | undefined {
  if (error instanceof CheckFailed) return error.failure;
  if (error instanceof AccessDenied) return { code: "access-denied", message: error.message };
  if (error instanceof CallRejected) return { code: "cloud-rejected", message: error.message };
  return undefined;
}

// Live checks that several kinds of request share. Each throws `CheckFailed`.

export async function requireCloudCluster(provider: Provider, cluster: Cluster): Promise<CloudCluster> {
  if (!hasKubernetes(cluster)) throw new CheckFailed("no-kubernetes", `${cluster.name} ${HAS_NO_KUBERNETES}.`);
  const found = await provider.inventory.getCluster(cluster.id);
  if (!found) {
    const message = `${provider.traits.product} has no cluster ${cluster.id}. Check its id and the region of the account ${cluster.account}.`;
    throw new CheckFailed("cluster-not-found", message);
  }
  return found;
}

export function requireUsable(
  what: "cluster" | "pool",
  { name, health, cloudState }: Pick<Pool, "name" | "health" | "cloudState">,
): void {
  if (health === "broken")
    throw new CheckFailed(`${what}-unusable`, `The ${what} ${name} is ${cloudState}. Fix it first.`);
}

/** `reference` is an id or a name. */
export function requirePool<Found extends Pick<Pool, "id" | "name">>(pools: Found[], reference: string): Found {
  const [pool, namesake] = pools.some(({ id }) => id === reference)
    ? pools.filter(({ id }) => id === reference)
    : pools.filter(({ name }) => name === reference);
  if (namesake) throw new CheckFailed("pool-ambiguous", `Several pools are named ${reference}. Give the id of one.`);
  if (pool) return pool;
  const names = pools.map(({ name }) => name);
  throw new CheckFailed("pool-not-found", `The cluster has no pool "${reference}"${didYouMean(reference, names)}`);
}

/** Comes before every plan, and again before each call that erases a disk, since the secret can change in between. */
export async function requireOwnKubeconfig(deps: Dependencies, cluster: Cluster): Promise<void> {
  await deps.provider(cluster).verifyKubeconfig?.(cluster, deps.kubernetes(cluster));
}

/** Permissions in another cluster would count for nothing, so the kubeconfig is verified first. */
export async function requirePermissions(
  deps: Dependencies,
  cluster: Cluster,
  permissions: readonly Permission[],
): Promise<void> {
  await requireOwnKubeconfig(deps, cluster);
  const missing = await deps.kubernetes(cluster).missingPermissions(permissions);
  if (missing.length === 0) return;
  const list = describePermissions(missing);
  throw new CheckFailed(
    "kubernetes-forbidden",
    `Muster's identity in ${cluster.name} lacks these Kubernetes permissions: ${list}. \`muster doctor --policy\` prints the role to grant it.`,
  );
}

/** A key pair in the request stands in for all of the cluster's login. */
export async function loginFor({ secrets }: Dependencies, { login }: Cluster, keyPair?: string): Promise<Login> {
  if (keyPair !== undefined) return { keyPair };
  return { keyPair: login.keyPair, password: login.passwordSecret && (await secrets.get(login.passwordSecret)) };
}

/** How many machines the cloud is set to buy for the pool. */
export function shortfallOf({ desiredSize, size }: Pool): number {
  return Math.max(0, (desiredSize ?? size) - size);
}

export function requireScaling({ scaling, traits }: Provider): Scaling {
  if (scaling) return scaling;
  throw new CheckFailed(
    "cannot-buy",
    `${traits.product} cannot buy or destroy machines. Name standby machines to join.`,
  );
}
