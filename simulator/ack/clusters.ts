import { z } from "zod";
import { timestamp } from "../http.ts";
import { kubeconfigYaml } from "../kubernetes/access.ts";
import type { Model } from "../model/model.ts";
import type { Cluster, Pool } from "../model/types.ts";
import type { Context } from "../plugin.ts";
import { ApiError } from "./errors.ts";
import { ACCOUNT, type Actions, action, REGION } from "./gateway.ts";
import { beijingTime, orNull, pageNumber, pageOf, pageSize, queryFlag, queryNumber } from "./parameters.ts";

const THREE_YEARS_IN_MINUTES = 3 * 365 * 24 * 60;

const filter = z.string().optional();
const listQuery = { name: filter, cluster_id: filter, region_id: filter, page_number: pageNumber, page_size: pageSize };
const kubeconfigQuery = {
  PrivateIpAddress: queryFlag.default(false),
  TemporaryDurationMinutes: queryNumber.min(15).max(4320).default(THREE_YEARS_IN_MINUTES),
};

export function clusterActions({ model, access }: Context): Actions {
  return {
    DescribeClustersV1: action("GET /api/v1/clusters", { query: listQuery }, ({ query }) => {
      const { name = "", cluster_id, region_id = REGION } = query;
      const matches = model
        .clustersOn(ACCOUNT)
        .filter((each) => region_id === REGION && each.name.includes(name) && (!cluster_id || each.id === cluster_id));
      const { items, info } = pageOf(matches, query.page_number, query.page_size);
      return { clusters: orNull(items.map(describeCluster)), page_info: info };
    }),
    DescribeClusterDetail: action("GET /clusters/*", {}, ({ ids }) => describeCluster(clusterAt(model, ids))),
    DescribeClusterUserKubeconfig: action("GET /k8s/*/user_config", { query: kubeconfigQuery }, ({ ids, query }) => {
      const cluster = clusterAt(model, ids);
      if (!query.PrivateIpAddress && !cluster.publicAccess) {
        throw new ApiError(400, "SimulatedNoPublicEndpoint", "The API server has no public endpoint.");
      }
      const expiresAt = model.agenda.now + query.TemporaryDurationMinutes * 60_000;
      const config = kubeconfigYaml(access.grant(cluster.kubernetes, { expiresAt }));
      return { config, expiration: timestamp(expiresAt) };
    }),
  };
}

/** The cluster that a path names first. */
export function clusterAt(model: Model, [clusterId = ""]: string[]): Cluster {
  const cluster = model.findCluster(ACCOUNT, clusterId);
  if (!cluster) throw new ApiError(404, "ErrorClusterNotFound", `There is no cluster ${clusterId}.`);
  return cluster;
}

/** The pool that a path names after its cluster. */
export function poolAt(model: Model, ids: string[]): Pool {
  const pool = clusterAt(model, ids).pools.get(ids[1] ?? "");
  if (!pool) throw new ApiError(404, "ErrorNodePoolNotFound", `There is no node pool ${ids[1]}.`);
  return pool;
}

function describeCluster(cluster: Cluster): object {
  return {
    cluster_id: cluster.id,
    name: cluster.name,
    state: cluster.forced?.phase ?? "running",
    region_id: REGION,
    size: cluster.members.size,
    cluster_type: "ManagedKubernetes",
    profile: "Default",
    cluster_spec: "ack.pro.small",
    current_version: `${cluster.version}.1-aliyun.1`,
    vpc_id: cluster.vpc,
    vswitch_ids: [cluster.subnet],
    created: beijingTime(cluster.createdAt),
  };
}
