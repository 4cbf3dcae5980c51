import { z } from "zod";
import { timestamp } from "../http.ts";
import { kubeconfigYaml } from "../kubernetes/access.ts";
import type { Model } from "../model/model.ts";
import type { Cluster, Pool } from "../model/types.ts";
import type { Backend } from "./backend.ts";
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

export function clusterActions(backend: Backend): Actions {
  const { model, access, tasks } = backend;
  const describe = (cluster: Cluster): object => describeCluster(backend, cluster);
  return {
    DescribeClustersV1: action("GET /api/v1/clusters", { query: listQuery }, ({ query }) => {
      const { name = "", cluster_id, region_id = REGION } = query;
      const matches = model
        .clustersOn(ACCOUNT)
        .filter((each) => tasks.isListed(each))
        .filter((each) => region_id === REGION && each.name.includes(name) && (!cluster_id || each.id === cluster_id));
      const { items, info } = pageOf(matches, query.page_number, query.page_size);
      return { clusters: orNull(items.map(describe)), page_info: info };
    }),
    DescribeClusterDetail: action("GET /clusters/*", {}, ({ ids }) => describe(clusterAt(model, ids))),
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

function describeCluster({ tasks, records }: Backend, cluster: Cluster): object {
  const { settings, version } = records.of(cluster);
  const state = tasks.listedClusterState(cluster);
  const endpoints = {
    api_server_endpoint: cluster.publicAccess ? "https://203.0.113.9:6443" : "",
    intranet_api_server_endpoint: "https://192.168.0.9:6443",
  };
  return {
    cluster_id: cluster.id,
    name: cluster.name,
    state,
    region_id: REGION,
    size: cluster.members.size,
    cluster_type: "ManagedKubernetes",
    profile: "Default",
    cluster_spec: settings.cluster_spec,
    current_version: version,
    vpc_id: cluster.vpc,
    vswitch_ids: settings.vswitch_ids,
    security_group_id: settings.security_group_id ?? "",
    resource_group_id: settings.resource_group_id ?? "rg-default",
    container_cidr: settings.container_cidr ?? "",
    service_cidr: settings.service_cidr,
    proxy_mode: settings.proxy_mode ?? "ipvs",
    deletion_protection: settings.deletion_protection ?? false,
    worker_ram_role_name: `KubernetesWorkerRole-${cluster.id.slice(-12)}`,
    tags: [{ key: "ack.aliyun.com", value: cluster.id }, ...(settings.tags ?? [])],
    master_url: state === "initial" ? "" : JSON.stringify(endpoints),
    external_loadbalancer_id: "",
    control_plane_endpoints_config: { load_balancers_config: [{ load_balancer_id: `lb-${cluster.id.slice(-12)}` }] },
    created: beijingTime(cluster.createdAt),
  };
}
