import ipaddr from "ipaddr.js";
import { z } from "zod";
import { cloudId, flag, oneOf, pastedList, wholeNumber } from "../../input/fields.ts";
import { listOf } from "../../labels.ts";
import { block, ipv6Range, isRange, type Rule, range, rangesOverlap, tagList, text } from "./parts.ts";

function caption(min: number, max: number): z.ZodOptional<z.ZodString> {
  const isPlain = (value: string): boolean => !/^https?:\/\//.test(value);
  return text(min, max).refine(isPlain, "must not start with http:// or https://").optional();
}

const common = { description: caption(2, 256), tags: tagList(128) };

export const VpcSpec = block(
  {
    ...common,
    vpcName: caption(1, 128),
    cidrBlock: range(8, 28).default("172.16.0.0/12"),
    /** Not a field of the create call: each is associated afterwards. */
    secondaryCidrBlocks: listOf(range(8, 28, "any"), 5).default([]),
    userCidr: pastedList(range(1, 32, "any"), 3).optional(),
    resourceGroupId: cloudId.optional(),
    enableIpv6: flag.default(false),
    ipv6CidrBlock: ipv6Range.optional(),
    ipv6Isp: oneOf("BGP", "ChinaMobile", "ChinaUnicom", "ChinaTelecom").default("BGP"),
  },
  [
    ["secondaryCidrBlocks", "cidrBlock"],
    ({ secondaryCidrBlocks: more, cidrBlock }) =>
      more.some((one, index) => [cidrBlock, ...more.slice(0, index)].some((other) => rangesOverlap(one, other))) &&
      'must overlap neither each other nor "cidrBlock"',
  ],
  [
    ["ipv6CidrBlock", "enableIpv6"],
    (spec) => spec.ipv6CidrBlock !== undefined && !spec.enableIpv6 && 'needs "enableIpv6" to be true',
  ],
);
export type VpcSpec = z.infer<typeof VpcSpec>;

export const VSwitchSpec = block({
  ...common,
  vSwitchName: caption(1, 128),
  vpcId: cloudId,
  zoneId: cloudId,
  cidrBlock: range(16, 29, "any"),
  /** The last 8 bits of a /64. */
  ipv6CidrBlock: wholeNumber(0, 255).optional(),
  vpcIpv6CidrBlock: ipv6Range.optional(),
});
export type VSwitchSpec = z.infer<typeof VSwitchSpec>;

const PORTS = "must be two ports from 1 to 65535, the lower first, such as 22/22; or -1/-1";

const portRange = z.string().refine((value) => {
  const [from = 0, to = 0] = value.split("/").map(Number);
  return value === "-1/-1" || (/^\d+\/\d+$/.test(value) && from >= 1 && from <= to && to <= 65_535);
}, PORTS);

const addresses = z
  .string()
  .trim()
  .refine((value) => isRange(value) || ipaddr.IPv4.isValidFourPartDecimal(value), "must be an IPv4 range or address");

const ruleFields = {
  ipProtocol: oneOf("tcp", "udp", "icmp", "icmpv6", "gre", "all"),
  portRange,
  sourcePortRange: portRange.optional(),
  sourceCidrIp: addresses.optional(),
  ipv6SourceCidrIp: ipv6Range.optional(),
  destCidrIp: addresses.optional(),
  ipv6DestCidrIp: ipv6Range.optional(),
  policy: oneOf("accept", "drop").default("accept"),
  priority: wholeNumber(1, 100).default(1),
  description: text(1, 512).optional(),
  /** A group in a VPC takes no other. */
  nicType: oneOf("internet", "intranet")
    .optional()
    .transform(() => "intranet" as const),
};

const portsFitProtocol: Rule<{ portRange: string; ipProtocol: string }> = [
  ["portRange", "ipProtocol"],
  (rule) =>
    ["tcp", "udp"].includes(rule.ipProtocol)
      ? rule.portRange === "-1/-1" && "must name ports for tcp and udp, such as 1/65535"
      : rule.portRange !== "-1/-1" && "must be -1/-1 for a protocol without ports",
];

/** A rule without a peer is refused, where the cloud might open it to everyone. */
function needsPeer<Peer extends string>(...peers: [Peer, ...Peer[]]): Rule<{ [Name in Peer]?: string }> {
  const others = peers.slice(1).map((peer) => `"${peer}"`);
  const message = `is required, unless the rule has one of ${others.join(", ")}`;
  return [peers, (rule) => peers.every((peer) => rule[peer] === undefined) && message];
}

const IngressRule = block(
  {
    ...ruleFields,
    sourceGroupId: cloudId.optional(),
    sourceGroupOwnerId: cloudId.optional(),
    sourceGroupOwnerAccount: text(1, 256).optional(),
    sourcePrefixListId: cloudId.optional(),
  },
  portsFitProtocol,
  needsPeer("sourceCidrIp", "ipv6SourceCidrIp", "sourceGroupId", "sourcePrefixListId"),
);

const EgressRule = block(
  {
    ...ruleFields,
    destGroupId: cloudId.optional(),
    destGroupOwnerId: cloudId.optional(),
    destGroupOwnerAccount: text(1, 256).optional(),
    destPrefixListId: cloudId.optional(),
  },
  portsFitProtocol,
  needsPeer("destCidrIp", "ipv6DestCidrIp", "destGroupId", "destPrefixListId"),
);

function peerGroupsFault(type: string, peers: (string | undefined)[]): string | false {
  const count = peers.filter((peer) => peer !== undefined).length;
  if (type === "enterprise") return count > 0 && "cannot name a group as a peer in an enterprise group";
  return count > 20 && "can name a group as a peer at most 20 times";
}

export const SecurityGroupSpec = block(
  {
    ...common,
    securityGroupName: text(2, 128)
      .regex(/^[\p{Script=Han}A-Za-z][\p{Script=Han}\w.:-]*$/u, "must start with a letter, then hold digits or _ . : -")
      .optional(),
    vpcId: cloudId,
    securityGroupType: oneOf("normal", "enterprise").default("normal"),
    resourceGroupId: cloudId.optional(),
    securityGroupIngress: listOf(IngressRule, 200).default([]),
    securityGroupEgress: listOf(EgressRule, 200).default([]),
  },
  [
    ["securityGroupIngress", "securityGroupType"],
    (spec) =>
      peerGroupsFault(
        spec.securityGroupType,
        spec.securityGroupIngress.map((rule) => rule.sourceGroupId),
      ),
  ],
  [
    ["securityGroupEgress", "securityGroupType"],
    (spec) =>
      peerGroupsFault(
        spec.securityGroupType,
        spec.securityGroupEgress.map((rule) => rule.destGroupId),
      ),
  ],
);
export type SecurityGroupSpec = z.infer<typeof SecurityGroupSpec>;
