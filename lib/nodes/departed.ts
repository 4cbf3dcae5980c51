import { inParallel } from "../core/batches.ts";
import type { Cluster } from "../core/config/clusters.ts";
import { digest } from "../core/hash.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Store } from "../core/ports/store.ts";
import { departures, handovers, machineKey, managedNodes, realmOf } from "../core/records/machines.ts";
import type { TargetRecord } from "../core/records/target.ts";
import { requireCloudCluster } from "../operations/preconditions.ts";

// A removal that is repeated has nothing left to do, but a mistyped name must stay an error.

function selectorReference(selector: string): string {
  return `selector:${digest(selector)}`;
}

/** Records each way in which a request could name these nodes, which have left the cluster. */
export async function recordDepartures(
  store: Store,
  clusterId: string,
  gone: TargetRecord[],
  selector?: string,
): Promise<void> {
  const names = gone.flatMap(({ id, nodeId = id, nodeName = id }) => [id, nodeId, nodeName]);
  const references = new Set([...names, ...(selector === undefined ? [] : [selectorReference(selector)])]);
  await inParallel(references, (reference) => store.create(departures, { clusterId, reference }));
}

export async function wasRemovedBySelector(
  { store }: Dependencies,
  cluster: Cluster,
  selector: string,
): Promise<boolean> {
  return (await store.get(departures, { partition: cluster.id, sort: selectorReference(selector) })) !== undefined;
}

/** Hosts have no cloud that knows every cluster's members, so Muster's records of the other clusters stand in for one. */
async function hostsManagedElsewhere({ store, config }: Dependencies, home: Cluster, ids: string[]): Promise<string[]> {
  const neighbours = Object.values(config.clusters).filter(
    (other) => other.ssh && other.id !== home.id && realmOf(config, other) === realmOf(config, home),
  );
  const keys = neighbours.flatMap((other) => ids.map((id) => ({ partition: other.id, sort: id })));
  const records = await inParallel(keys, (key) => store.get(managedNodes, key));
  return records.flatMap((record) => record?.instanceId ?? []);
}

/** Of these references, which match no member: those of a node that has left, or of a machine that is in no cluster. */
export async function findDeparted(deps: Dependencies, cluster: Cluster, references: string[]): Promise<Set<string>> {
  const { store, config } = deps;
  const looks = await inParallel(references, async (reference) => {
    // An import id ends in the node's id.
    const sort = reference.startsWith(`${cluster.id}|`) ? reference.split("|").at(-1) || reference : reference;
    const hasLeft = (await store.get(departures, { partition: cluster.id, sort })) !== undefined;
    const handover = await store.get(handovers, { partition: machineKey(config, cluster, reference), sort: "-" });
    return { reference, hasLeft, isHandedOver: handover !== undefined };
  });
  const departed = looks.filter(({ hasLeft }) => hasLeft).map(({ reference }) => reference);
  const handedOver = looks.filter(({ isHandedOver }) => isHandedOver).map(({ reference }) => reference);
  if (handedOver.length === 0) return new Set(departed);

  // A machine that is a node elsewhere means that the request names the wrong cluster, even one that it was in once.
  const provider = deps.provider(cluster);
  const home = await requireCloudCluster(provider, cluster);
  const machines = (await provider.inventory.getMachines(handedOver)).filter(
    ({ networkId }) => networkId === home.networkId,
  );
  const members = new Set([
    ...(await provider.inventory.findMemberships(home, machines)).map(({ instanceId }) => instanceId),
    ...(await hostsManagedElsewhere(deps, cluster, handedOver)),
  ]);
  return new Set([...departed, ...machines.map(({ id }) => id)].filter((id) => !members.has(id)));
}
