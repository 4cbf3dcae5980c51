import type { Cluster, Pool } from "../../model/types.ts";
import type { ClusterOrder, PoolChange } from "./orders.ts";

export interface Addon {
  version: string;
  config: string;
  state: "active" | "updating" | "upgrading" | "deleting";
}

export interface ClusterRecord {
  /** What the detail call repeats of the order. */
  settings: Partial<ClusterOrder>;
  version: string;
  addons: Map<string, Addon>;
  /** The security group that ACK made for the cluster, and takes away with it. */
  ownGroupId?: string;
}

/** What ACK knows of clusters and pools beyond the model that all clouds share. */
export class Records {
  readonly clusters = new WeakMap<Cluster, ClusterRecord>();
  readonly pools = new WeakMap<Pool, PoolChange>();

  /** A cluster of the world has had no order, so it gets a plain record. */
  of(cluster: Cluster): ClusterRecord {
    const record = this.clusters.get(cluster) ?? {
      settings: {
        cluster_spec: "ack.pro.small",
        vswitch_ids: [cluster.subnet],
        container_cidr: "172.20.0.0/16",
        service_cidr: "172.21.0.0/20",
      },
      version: `${cluster.version}.1-aliyun.1`,
      addons: new Map(),
    };
    this.clusters.set(cluster, record);
    return record;
  }
}
