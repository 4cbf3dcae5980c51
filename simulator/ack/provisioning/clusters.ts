import { z } from "zod";
import { readJson } from "../../http.ts";
import type { Cluster } from "../../model/types.ts";
import type { Backend } from "../backend.ts";
import { clusterAt } from "../clusters.ts";
import { ApiError } from "../errors.ts";
import { type Actions, action, REGION } from "../gateway.ts";
import { jsonIds, queryFlag } from "../parameters.ts";
import { createCluster } from "./create-cluster.ts";
import { type ClusterOrder, clusterOrder, clusterTags } from "./orders.ts";
import { emptyPool } from "./pools.ts";
import { upgradesOf } from "./versions.ts";

// Assumptions, in seconds.
const CHANGE = 10;
const UPGRADE = 300;
const DELETION = 120;
const INTERFACES_LINGER = 45;

const deleteOption = z.strictObject({
  resource_type: z.enum(["SLB", "ALB", "SLS_Data", "SLS_ControlPlane", "PrivateZone"]),
  delete_mode: z.enum(["delete", "retain"]),
});
const deleteQuery = {
  retain_all_resources: queryFlag.optional(),
  retain_resources: jsonIds.optional(),
  delete_options: z.preprocess((text) => readJson(String(text)), z.array(deleteOption)).optional(),
};
const modifyBody = {
  resource_group_id: z.string().optional(),
  deletion_protection: z.boolean().optional(),
  client_token: z.string().optional(),
};
const tagged = { region_id: z.literal(REGION), resource_type: z.literal("CLUSTER") };
const tagBody = { ...tagged, resource_ids: z.array(z.string()), tags: clusterTags };
const untagQuery = { ...tagged, resource_ids: jsonIds, tag_keys: jsonIds };
const upgradeBody = { next_version: z.string(), master_only: z.boolean().optional() };

export function clusterLifeActions(backend: Backend): Actions {
  const { model, tasks, records } = backend;
  return {
    CreateCluster: action("POST /clusters", { body: clusterOrder }, ({ body }) => createCluster(backend, body)),
    ModifyCluster: action("PUT /api/v2/clusters/*", { body: modifyBody }, ({ ids, body }) => {
      const cluster = clusterAt(model, ids);
      // The protection of a cluster that failed can be lifted, or nothing could ever delete it.
      if (cluster.forced?.phase !== "failed") tasks.requireRunning(cluster);
      const { client_token: _token, ...change } = body;
      return tasks.change(cluster, "updating", CHANGE, () => Object.assign(records.of(cluster).settings, change));
    }),
    TagResources: action("PUT /tags", { body: tagBody }, ({ body }) =>
      retag(
        backend,
        body.resource_ids,
        body.tags.map(({ key }) => key),
        body.tags,
      ),
    ),
    UntagResources: action("DELETE /tags", { query: untagQuery }, ({ query }) =>
      retag(backend, query.resource_ids, query.tag_keys, []),
    ),
    UpgradeCluster: action("POST /api/v2/clusters/*/upgrade", { body: upgradeBody }, ({ ids, body }) => {
      const cluster = clusterAt(model, ids);
      const record = records.of(cluster);
      tasks.requireRunning(cluster);
      if (!upgradesOf(record.version).includes(body.next_version)) {
        throw new ApiError(400, "SimulatedVersionRefused", `${record.version} cannot go to ${body.next_version}.`);
      }
      return tasks.change(cluster, "upgrading", UPGRADE, () => {
        record.version = body.next_version;
      });
    }),
    DeleteCluster: action("DELETE /clusters/*", { query: deleteQuery }, ({ ids }) =>
      deleteCluster(backend, clusterAt(model, ids)),
    ),
  };
}

function retag({ model, records }: Backend, ids: string[], dropped: string[], added: ClusterOrder["tags"]): object {
  for (const { settings } of ids.map((id) => records.of(clusterAt(model, [id])))) {
    const tags = [...(settings.tags ?? []).filter(({ key }) => !dropped.includes(key)), ...added];
    if (tags.length > 20) throw new ApiError(400, "NumberExceed.Tags", "A cluster holds at most 20 tags.");
    settings.tags = tags;
  }
  return {};
}

/** Destroys every pay-as-you-go machine in the cluster, attached ones too, whatever the call asks to retain. */
function deleteCluster(backend: Backend, cluster: Cluster): object {
  const { model, tasks, records, networks, access } = backend;
  const { settings, ownGroupId } = records.of(cluster);
  if (settings.deletion_protection) throw new ApiError(400, "SimulatedDeletionProtection", "The cluster is protected.");
  if (!cluster.forced?.phase.endsWith("failed") || tasks.isBusy(cluster)) tasks.requireRunning(cluster);
  cluster.forced = undefined;

  const departures = [...cluster.pools.values()].flatMap((pool) => emptyPool(backend, pool));
  const removal = tasks.delay(model.timing.detachSeconds[1] + DELETION, () => {
    if (cluster.members.size > 0) {
      cluster.forced = { phase: "delete_failed" };
      return { failure: "A node could not be removed." };
    }
    cluster.pools.clear();
    model.clusters.delete(cluster.id);
    access.revokeAll(cluster.kubernetes);
    model.agenda.after(INTERFACES_LINGER, () => {
      networks.release(cluster);
      if (ownGroupId) networks.groups.delete(ownGroupId);
    });
    return "done";
  });
  return { cluster_id: cluster.id, ...tasks.start(cluster, "cluster_delete", "deleting", [...departures, removal]) };
}
