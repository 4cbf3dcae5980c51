import { z } from "zod";
import { ApiError } from "../errors.ts";
import type { Actions } from "../gateway.ts";
import { jsonIds, queryNumber } from "../parameters.ts";
import { type Group, type Networks, tagsQuery } from "./networks.ts";
import { idempotentRpc, rpc } from "./rpc.ts";
import { ruleActions } from "./rules.ts";
import { description } from "./vpcs.ts";

const filter = z.string().optional();
const createQuery = {
  VpcId: filter,
  SecurityGroupName: z.string().min(2).max(128).optional(),
  Description: description,
  SecurityGroupType: z.enum(["normal", "enterprise"]).default("normal"),
  ResourceGroupId: z.string().default("rg-default"),
  Tag: tagsQuery,
};
const listQuery = {
  SecurityGroupId: filter,
  SecurityGroupIds: jsonIds.optional(),
  SecurityGroupName: filter,
  VpcId: filter,
  Tag: tagsQuery,
  MaxResults: queryNumber.min(1).max(100).default(10),
  NextToken: queryNumber.default(0),
};
const tagged = { ResourceType: z.literal("securitygroup"), ResourceId: z.array(z.string()).max(50) };

export function groupActions(networks: Networks): Actions {
  return {
    ...ruleActions(networks),
    CreateSecurityGroup: idempotentRpc(createQuery, (query) => {
      const group: Group = {
        ...networks.newPart("sg", query.SecurityGroupName, query.Description, query.Tag),
        vpc: query.VpcId === undefined ? undefined : networks.vpc(query.VpcId),
        type: query.SecurityGroupType,
        resourceGroupId: query.ResourceGroupId,
        rules: new Map(),
        users: new Set(),
      };
      networks.groups.set(group.id, group);
      return { SecurityGroupId: group.id };
    }),
    DescribeSecurityGroups: rpc(listQuery, (query) => {
      const ids = query.SecurityGroupId === undefined ? query.SecurityGroupIds : [query.SecurityGroupId];
      const all = networks
        .listed(networks.groups, { ids, name: query.SecurityGroupName, tags: query.Tag })
        .filter(({ vpc }) => query.VpcId === undefined || query.VpcId === vpc?.id);
      const end = query.NextToken + query.MaxResults;
      const SecurityGroup = all.slice(query.NextToken, end).map(describeGroup);
      return { NextToken: end < all.length ? String(end) : "", SecurityGroups: { SecurityGroup } };
    }),
    TagResources: rpc({ ...tagged, Tag: tagsQuery }, ({ ResourceId, Tag }) => {
      for (const group of ResourceId.map((id) => networks.group(id))) {
        const tags = new Map([...group.tags, ...Tag.map(({ Key, Value }) => [Key, Value] as const)]);
        if (tags.size > 20) throw new ApiError(400, "NumberExceed.Tags", "A resource holds at most 20 tags.");
        group.tags = tags;
      }
      return {};
    }),
    UntagResources: rpc({ ...tagged, TagKey: z.array(z.string()).max(20) }, ({ ResourceId, TagKey }) => {
      for (const id of ResourceId) for (const key of TagKey) networks.group(id).tags.delete(key);
      return {};
    }),
    DeleteSecurityGroup: rpc({ SecurityGroupId: z.string() }, ({ SecurityGroupId: id }) => {
      const group = networks.group(id);
      if (group.users.size > 0) throw new ApiError(400, "InvalidOperation.DeletionProtection", "A cluster uses it.");
      const rules = [...networks.groups.values()].flatMap((other) =>
        other === group ? [] : [...other.rules.values()],
      );
      if (rules.some((rule) => rule.SourceGroupId === id || rule.DestGroupId === id)) {
        throw new ApiError(403, "DependencyViolation", "A rule of another group names it.");
      }
      networks.groups.delete(id);
      return {};
    }),
  };
}

function describeGroup(group: Group): object {
  return {
    SecurityGroupId: group.id,
    SecurityGroupName: group.name,
    SecurityGroupType: group.type,
    VpcId: group.vpc?.id ?? "",
    Description: group.description,
    ResourceGroupId: group.resourceGroupId,
    RuleCount: group.rules.size,
    Tags: { Tag: [...group.tags].map(([TagKey, TagValue]) => ({ TagKey, TagValue })) },
  };
}
