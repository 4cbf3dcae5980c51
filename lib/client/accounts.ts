import type { NeededParameter } from "../core/resources/reading.ts";
import { type List, listView } from "../core/views/envelopes.ts";
import { PoolView } from "../core/views/inventory.ts";
import { AccountClusterView, KubernetesVersionView, ServiceCidrView } from "../core/views/look-ups.ts";
import { type CallOptions, type Connection, route } from "./connection.ts";
import { allItems, type PageQuery } from "./paging.ts";

export type VersionQuery = {
  clusterType?: string;
  profile?: string;
  runtime?: string;
  prefix?: string;
  latest?: boolean;
};
export type ServiceCidrQuery = { vpcId?: string; containerCidr?: string };

/** A value that a parameter could take. */
export interface Choice {
  value: string;
  hint?: string;
}

/** A client's `accounts`: the look-ups for writing templates. */
export class Accounts {
  constructor(private readonly connection: Connection) {}

  /** `state` is `all`, `running`, `initial` or `unavailable`. */
  async clusters(
    account: string,
    query?: PageQuery & { state?: string },
    options?: CallOptions,
  ): Promise<List<AccountClusterView>> {
    const path = route`/v1/accounts/${account}/clusters`;
    return this.connection.call(listView(AccountClusterView), { path, query, ...options });
  }

  async pools(account: string, clusterId: string, query?: PageQuery, options?: CallOptions): Promise<List<PoolView>> {
    const path = route`/v1/accounts/${account}/clusters/${clusterId}/pools`;
    return this.connection.call(listView(PoolView), { path, query, ...options });
  }

  /** Newest first. */
  async kubernetesVersions(
    account: string,
    { latest, ...filters }: VersionQuery = {},
    options?: CallOptions,
  ): Promise<List<KubernetesVersionView>> {
    const path = route`/v1/accounts/${account}/kubernetes-versions`;
    const query = { ...filters, latest: latest?.toString() };
    return this.connection.call(listView(KubernetesVersionView), { path, query, ...options });
  }

  async serviceCidr(account: string, query?: ServiceCidrQuery, options?: CallOptions): Promise<ServiceCidrView> {
    return this.connection.call(ServiceCidrView, {
      path: route`/v1/accounts/${account}/service-cidr`,
      query,
      ...options,
    });
  }

  /** The answers to a parameter's AssociationProperty, the best first. There are none for one that Muster does not know. */
  async choices(account: string, { property, filters }: NonNullable<NeededParameter["lookUp"]>): Promise<Choice[]> {
    const filter = (key: string): string | undefined => filters[key] || undefined;
    const clusterId = filter("ClusterId");
    if (property === "ALIYUN::CS::Cluster::ClusterId") {
      const clusters = await allItems((page) => this.clusters(account, { ...page, state: filter("ClusterState") }));
      return clusters.map(({ id, name, cloudState }) => ({ value: id, hint: `${name}, ${cloudState}` }));
    }
    if (property === "ALIYUN::CS::Cluster::ClusterNodePool" && clusterId) {
      const pools = await allItems((page) => this.pools(account, clusterId, page));
      return pools.map(({ id, name }) => ({ value: id, hint: name }));
    }
    if (property === "ALIYUN::CS::Cluster::KubernetesVersion") {
      const { items } = await this.kubernetesVersions(account, {
        clusterType: filter("ClusterType"),
        profile: filter("Profile"),
        runtime: filter("Runtime"),
        prefix: filter("KubernetesVersionPrefix"),
        // ROS spells it so.
        latest: filter("AutoSelectLastest")?.toLowerCase() === "true",
      });
      return items.map(({ version }) => ({ value: version }));
    }
    if (property === "ALIYUN::CS::ManagedKubernetesCluster::ServiceCidr") {
      const range = await this.serviceCidr(account, { vpcId: filter("VpcId"), containerCidr: filter("ContainerCidr") });
      return [{ value: range.serviceCidr, hint: `clear of ${range.avoids.join(", ")}` }];
    }
    return [];
  }
}
