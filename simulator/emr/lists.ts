import { z } from "zod";
import type { Model } from "../model/model.ts";
import { Refusal } from "../vke/errors.ts";
import { type Action, action, REGION } from "../vke/gateway.ts";
import type { EmrCluster, Group, GroupNode } from "./model.ts";

export const ZONE = `${REGION}a`;
const INSTANCE_TYPE = "ecs.g3i.2xlarge";

const filter = z.array(z.string()).nullish();
const listSchema = z.object({
  ClusterId: z.string(),
  NodeGroupIds: filter,
  MaxResults: z.int().min(1).max(100).default(10),
  NextToken: z.string().regex(/^\d*$/).nullish(),
});

export function clusterOf(model: Model, id: string): EmrCluster {
  const cluster = model.emrClusters.get(id);
  if (!cluster) throw new Refusal(400, "InvalidClusterId", `The cluster ${id} does not exist.`);
  return cluster;
}

function allows(values: string[] | null | undefined, value: string | null): boolean {
  return !values?.length || (value !== null && values.includes(value));
}

/** The last page has a `NextToken` too. */
function page<Item>(items: Item[], { MaxResults, NextToken }: z.output<typeof listSchema>): object {
  const start = Number(NextToken ?? 0);
  const Items = items.slice(start, start + MaxResults);
  const next = String(start + MaxResults);
  return { Items: Items.length > 0 ? Items : null, MaxResults, NextToken: next, TotalCount: items.length };
}

/** It has no count of nodes. */
function describeGroup({ agenda }: Model, group: Group): object {
  const { settings } = group;
  return {
    NodeGroupId: group.id,
    NodeGroupName: group.name,
    NodeGroupType: group.type,
    NodeGroupState: agenda.now < group.changedAt ? "RUNNING" : group.state,
    ChargeType: group.chargeType,
    ZoneId: settings.ZoneId ?? null,
    SubnetIds: settings.SubnetIds ?? null,
    EcsInstanceTypes: settings.EcsInstanceTypes ?? null,
    SystemDisk: settings.SystemDisk ?? null,
    DataDisks: settings.DataDisks ?? null,
    LayoutComponentNames: settings.ApplicationLayouts?.flatMap((layout) => layout.LayoutComponentNames) ?? null,
    WithPublicIp: String(settings.WithPublicIp ?? false),
    CreateTime: group.createdAt ?? null,
    TerminateTime: null,
  };
}

/** A node that is being made does not say which group it is for. */
function groupIdOf(group: Group, node: GroupNode): string | null {
  return node.state === "CREATING" ? null : group.id;
}

function describeNode(group: Group, node: GroupNode): object {
  const { id, number, state } = node;
  const isMade = state !== "CREATING";
  return {
    ClusterId: group.cluster.id,
    NodeGroupId: groupIdOf(group, node),
    NodeId: id,
    NodeName: id,
    NodeState: state,
    NodeFqdn: isMade ? `${id}.${REGION}.emr.internal` : null,
    PrivateIp: isMade ? `10.200.${Math.floor(number / 250)}.${(number % 250) + 2}` : null,
    PublicIp: isMade && group.settings.WithPublicIp ? `203.0.113.${(number % 250) + 2}` : null,
    EcsInstanceType: group.settings.EcsInstanceTypes?.[0] ?? INSTANCE_TYPE,
    CreateTime: Math.round(node.createdAt),
    ReadyTime: node.readyAt === undefined ? null : Math.round(node.readyAt),
    TerminateTime: node.deletedAt === undefined ? null : Math.round(node.deletedAt),
  };
}

export function listActions(model: Model): Record<string, Action> {
  const { agenda, timing } = model;
  const isListed = ({ createdAt }: Group): boolean =>
    createdAt === undefined || agenda.now >= createdAt + agenda.span(timing.listLagSeconds);
  const groupsOf = (id: string): Group[] => [...clusterOf(model, id).groups.values()].filter(isListed);

  return {
    GetCluster: action(z.object({ ClusterId: z.string() }), ({ ClusterId }) => {
      const { name, state, version, chargeType } = clusterOf(model, ClusterId);
      return {
        ClusterId,
        ClusterName: name,
        ClusterState: state,
        ReleaseVersion: version,
        ChargeType: chargeType,
        VpcId: "vpc-demo",
        NodeAttribute: { ZoneId: ZONE },
      };
    }),
    ListNodeGroups: action(listSchema.extend({ NodeGroupNames: filter, NodeGroupTypes: filter }), (input) => {
      const groups = groupsOf(input.ClusterId)
        .filter(({ id, type }) => allows(input.NodeGroupIds, id) && allows(input.NodeGroupTypes, type))
        .filter(({ name }) => allows(input.NodeGroupNames, name));
      return page(
        groups.map((group) => describeGroup(model, group)),
        input,
      );
    }),
    ListNodes: action(listSchema.extend({ NodeIds: filter, NodeStates: filter }), (input) => {
      const nodes = groupsOf(input.ClusterId).flatMap((group) =>
        group.nodes
          .filter((node) => allows(input.NodeGroupIds, groupIdOf(group, node)))
          .filter(({ id, state }) => allows(input.NodeIds, id) && allows(input.NodeStates, state))
          .map((node) => describeNode(group, node)),
      );
      return page(nodes, input);
    }),
  };
}
