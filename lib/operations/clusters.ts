import type { Cluster } from "../core/config/clusters.ts";
import { Refusal } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Operation } from "../core/records/operation.ts";

/** Every cluster that Muster may act on. */
export async function knownClusters({ config }: Dependencies): Promise<Cluster[]> {
  return Object.entries(config.clusters).map(([name, cluster]) => ({ ...cluster, name }));
}

/** `reference` is a name from the config or the cloud's id. */
export async function findCluster(deps: Dependencies, reference: string): Promise<Cluster | undefined> {
  return (await knownClusters(deps)).find(({ name, id }) => reference === name || reference === id);
}

export async function requireCluster(deps: Dependencies, reference: string): Promise<Cluster> {
  const cluster = await findCluster(deps, reference);
  if (!cluster) throw new Refusal("cluster-unknown", `The cluster ${reference} is not in Muster's config.`);
  return cluster;
}

/** By id, so that a name given to another cluster in mid-operation cannot redirect the work. */
export function clusterOf(deps: Dependencies, operation: Operation): Promise<Cluster> {
  return requireCluster(deps, operation.clusters[0]?.id ?? "");
}
