import { z } from "zod";
import { ApiError } from "../errors.ts";
import type { Action, Actions } from "../gateway.ts";
import { queryNumber } from "../parameters.ts";
import type { Group, Networks } from "./networks.ts";
import { idempotentRpc, rpc } from "./rpc.ts";

const SIDES = { ingress: "Source", egress: "Dest" };
type Direction = keyof typeof SIDES;
type Rule = Record<string, string>;

const blank = z.string().default("");
const ports = z.string().regex(/^(-1\/-1|\d+\/\d+)$/);

/** Rules are read back in the cloud's own spelling, with every unset field as empty text. */
function ruleSchema(side: string): z.ZodType<Rule> {
  const peers = ["GroupId", "GroupOwnerId", "GroupOwnerAccount", "PrefixListId"].map((peer) => side + peer);
  return z.strictObject({
    ...Object.fromEntries(peers.map((peer) => [peer, blank] as const)),
    IpProtocol: z
      .string()
      .regex(/^(tcp|udp|icmp|icmpv6|gre|all)$/i)
      .toUpperCase(),
    PortRange: ports,
    SourcePortRange: ports.default(""),
    SourceCidrIp: blank,
    Ipv6SourceCidrIp: blank,
    DestCidrIp: blank,
    Ipv6DestCidrIp: blank,
    Policy: z
      .enum(["accept", "drop"])
      .default("accept")
      .transform((policy) => (policy === "accept" ? "Accept" : "Drop")),
    Priority: queryNumber.min(1).max(100).default(1).transform(String),
    NicType: z.enum(["internet", "intranet"]).default("internet"),
    Description: z.string().max(512).default(""),
  });
}

const SecurityGroupId = z.string();
const readQuery = {
  SecurityGroupId,
  Direction: z.enum(["ingress", "egress", "all"]).default("all"),
  MaxResults: queryNumber.min(10).max(1000).default(500),
  NextToken: queryNumber.default(0),
};

export function ruleActions(networks: Networks): Actions {
  return {
    AuthorizeSecurityGroup: authorize(networks, "ingress"),
    AuthorizeSecurityGroupEgress: authorize(networks, "egress"),
    RevokeSecurityGroup: revoke(networks, "ingress"),
    RevokeSecurityGroupEgress: revoke(networks, "egress"),
    ModifySecurityGroupRule: redescribe(networks, "ingress"),
    ModifySecurityGroupEgressRule: redescribe(networks, "egress"),
    DescribeSecurityGroupAttribute: rpc(readQuery, (query) => {
      const all = [...networks.group(query.SecurityGroupId).rules]
        .filter(([, rule]) => ["all", rule.Direction].includes(query.Direction))
        .map(([SecurityGroupRuleId, rule]) => ({ ...rule, SecurityGroupRuleId }));
      const end = query.NextToken + query.MaxResults;
      return {
        NextToken: end < all.length ? String(end) : "",
        Permissions: { Permission: all.slice(query.NextToken, end) },
      };
    }),
  };
}

function authorize(networks: Networks, Direction: Direction): Action {
  const Permissions = z.array(ruleSchema(SIDES[Direction])).min(1).max(100);
  const identify = ({ Description: _, ...rule }: Rule): string => JSON.stringify(rule);
  return idempotentRpc({ SecurityGroupId, Permissions }, (query) => {
    const group = networks.group(query.SecurityGroupId);
    for (const rule of query.Permissions) checkRule(networks, group, SIDES[Direction], rule);
    const known = new Set([...group.rules.values()].map(identify));
    for (const rule of query.Permissions.map((each) => ({ ...each, Direction }))) {
      if (!known.has(identify(rule))) group.rules.set(networks.newId("sgr"), rule);
      known.add(identify(rule));
    }
    return {};
  });
}

function checkRule(networks: Networks, group: Group, side: string, rule: Rule): void {
  const peerId = rule[`${side}GroupId`];
  if (!(peerId || rule[`${side}CidrIp`] || rule[`Ipv6${side}CidrIp`] || rule[`${side}PrefixListId`])) {
    throw new ApiError(400, `MissingParameter.${side}`, "A rule needs a peer.");
  }
  if (["TCP", "UDP"].includes(rule.IpProtocol ?? "") === (rule.PortRange === "-1/-1")) {
    throw new ApiError(400, "OperationDenied", "The ports do not suit the protocol.");
  }
  if (group.vpc && rule.NicType !== "intranet") {
    throw new ApiError(400, "InvalidParameter", "A group in a VPC takes only the NicType intranet.");
  }
  if (!peerId) return;
  if (group.type === "enterprise") throw new ApiError(400, "InvalidParameter", "An enterprise group names no group.");
  const isOwn = !rule[`${side}GroupOwnerId`] && !rule[`${side}GroupOwnerAccount`];
  if (isOwn && networks.group(peerId, `Invalid${side}GroupId.NotFound`).vpc !== group.vpc) {
    throw new ApiError(400, `Invalid${side}GroupId.Mismatch`, "The groups are in different VPCs.");
  }
}

function revoke(networks: Networks, direction: Direction): Action {
  return idempotentRpc({ SecurityGroupId, SecurityGroupRuleId: z.array(z.string()).min(1) }, (query) => {
    const group = networks.group(query.SecurityGroupId);
    for (const id of query.SecurityGroupRuleId) ruleOf(group, direction, id);
    for (const id of query.SecurityGroupRuleId) group.rules.delete(id);
    return {};
  });
}

function redescribe(networks: Networks, direction: Direction): Action {
  return idempotentRpc(
    { SecurityGroupId, SecurityGroupRuleId: z.string(), Description: z.string().min(1) },
    (query) => {
      ruleOf(networks.group(query.SecurityGroupId), direction, query.SecurityGroupRuleId).Description =
        query.Description;
      return {};
    },
  );
}

function ruleOf({ rules }: Group, direction: Direction, id: string): Rule {
  const rule = rules.get(id);
  if (rule?.Direction === direction) return rule;
  throw new ApiError(400, "InvalidSecurityGroupRuleId.NotFound", `There is no ${direction} rule ${id}.`);
}
