import { fields } from "../../../lib/core/input/fields.ts";
import { clusterState, serviceCidrFilters, versionFilters } from "../../../lib/core/resources/look-up-filters.ts";
import { listView } from "../../../lib/core/views/envelopes.ts";
import { PoolView } from "../../../lib/core/views/inventory.ts";
import { AccountClusterView, KubernetesVersionView, ServiceCidrView } from "../../../lib/core/views/look-ups.ts";
import {
  listAccountClusters,
  listAccountPools,
  listKubernetesVersions,
  suggestServiceCidr,
} from "../../../lib/operations/inventory/accounts.ts";
import { pageFields, pageOf } from "../paging.ts";
import { type Route, route } from "../route.ts";

const lookUp = { method: "get", role: "viewer" } as const;
const page = pageFields(1000, 1000);

export const accountRoutes: Route[] = [
  route({
    ...lookUp,
    path: "/v1/accounts/{account}/clusters",
    operationId: "listAccountClusters",
    summary: "List an account's clusters, also those that are not in the config",
    query: fields({ state: clusterState.default("all"), ...page }),
    reply: listView(AccountClusterView),
    async handle({ deps, actor, param, query }) {
      const clusters = await listAccountClusters(deps, actor, param("account"), query.state);
      return pageOf(clusters, ({ name, id }) => `${name} ${id}`, query);
    },
  }),
  route({
    ...lookUp,
    path: "/v1/accounts/{account}/clusters/{id}/pools",
    operationId: "listAccountPools",
    summary: "List the node pools of any of those clusters",
    query: fields(page),
    reply: listView(PoolView),
    async handle({ deps, actor, param, query }) {
      const pools = await listAccountPools(deps, actor, param("account"), param("id"));
      return pageOf(pools, ({ name, id }) => `${name} ${id}`, query);
    },
  }),
  route({
    ...lookUp,
    path: "/v1/accounts/{account}/kubernetes-versions",
    operationId: "listKubernetesVersions",
    summary: "List the Kubernetes versions with which a cluster can be made, newest first",
    query: fields(versionFilters),
    reply: listView(KubernetesVersionView),
    async handle({ deps, actor, param, query }) {
      return { items: await listKubernetesVersions(deps, actor, param("account"), query), next: null };
    },
  }),
  route({
    ...lookUp,
    role: "operator",
    path: "/v1/accounts/{account}/service-cidr",
    operationId: "suggestServiceCidr",
    summary: "Suggest a Service CIDR that is clear of a VPC, the clusters in it and a pod range",
    query: fields(serviceCidrFilters),
    reply: ServiceCidrView,
    handle: ({ deps, actor, param, query }) => suggestServiceCidr(deps, actor, param("account"), query),
  }),
];
