import { z } from "zod";
import { ApiError } from "../errors.ts";
import type { Actions } from "../gateway.ts";
import { queryNumber } from "../parameters.ts";
import { type Networks, requireAvailable, tagsQuery, type Vpc, type VSwitch, ZONES } from "./networks.ts";
import { anyRange, contains, overlap, prefixOf } from "./ranges.ts";
import { idempotentRpc, rpc } from "./rpc.ts";
import { describePart, description, listQuery, name, numberedPage } from "./vpcs.ts";

const filter = z.string().optional();
const createQuery = {
  VpcId: z.string(),
  ZoneId: z.string(),
  CidrBlock: anyRange,
  VSwitchName: name,
  Description: description,
  Ipv6CidrBlock: queryNumber.min(0).max(255).optional(),
  VpcIpv6CidrBlock: filter,
  Tag: tagsQuery,
};

export function vSwitchActions(networks: Networks): Actions {
  return {
    CreateVSwitch: idempotentRpc(createQuery, (query) => {
      const vpc = networks.vpc(query.VpcId);
      requireQuiet(networks, vpc);
      if (!ZONES.includes(query.ZoneId)) throw new ApiError(404, "InvalidZoneId.NotFound", "There is no such zone.");
      checkRange(networks, vpc, query.CidrBlock);
      const vSwitch: VSwitch = {
        ...networks.newPart("vsw", query.VSwitchName, query.Description, query.Tag),
        vpc,
        zone: query.ZoneId,
        range: query.CidrBlock,
        ipv6Range: ipv6RangeOf(vpc, query.Ipv6CidrBlock),
        users: new Set(),
      };
      networks.open(networks.vSwitches, vSwitch);
      return { VSwitchId: vSwitch.id };
    }),
    DescribeVSwitches: rpc({ ...listQuery, VpcId: filter, VSwitchId: filter, VSwitchName: filter }, (query) => {
      const ids = query.VSwitchId === undefined ? undefined : [query.VSwitchId];
      const all = networks
        .listed(networks.vSwitches, { ids, name: query.VSwitchName, tags: query.Tag })
        .filter(({ vpc }) => (query.VpcId ?? vpc.id) === vpc.id);
      const { items, counters } = numberedPage(all, query);
      return { ...counters, VSwitches: { VSwitch: items.map(describeVSwitch) } };
    }),
    ModifyVSwitchAttribute: rpc({ VSwitchId: z.string(), VSwitchName: name, Description: description }, (query) => {
      const vSwitch = networks.vSwitch(query.VSwitchId);
      requireAvailable(vSwitch, "IncorrectVSwitchStatus");
      vSwitch.name = query.VSwitchName ?? vSwitch.name;
      vSwitch.description = query.Description ?? vSwitch.description;
      return {};
    }),
    DeleteVSwitch: rpc({ VSwitchId: z.string() }, ({ VSwitchId }) => {
      const vSwitch = networks.vSwitch(VSwitchId);
      requireQuiet(networks, vSwitch.vpc);
      if (vSwitch.users.size > 0) throw new ApiError(400, "DependencyViolation", "The vSwitch has interfaces in it.");
      networks.close(networks.vSwitches, vSwitch, "Pending");
      return {};
    }),
  };
}

/** A VPC takes one vSwitch write at a time. */
function requireQuiet(networks: Networks, vpc: Vpc): void {
  requireAvailable(vpc, "IncorrectVpcStatus");
  for (const vSwitch of networks.vSwitchesIn(vpc)) requireAvailable(vSwitch, "IncorrectVSwitchStatus");
}

function checkRange(networks: Networks, vpc: Vpc, range: string): void {
  if (prefixOf(range) < 16 || prefixOf(range) > 29) {
    throw new ApiError(400, "InvalidCirdrBlock.MaskLength", "The range must be a /16 to a /29.");
  }
  if (![vpc.range, ...vpc.secondaryRanges].some((outer) => contains(outer, range))) {
    throw new ApiError(400, "InvalidParameter", "The range is outside the VPC.");
  }
  if (networks.vSwitchesIn(vpc).some((other) => overlap(other.range, range))) {
    throw new ApiError(400, "InvalidCidrBlock.Overlapped", "The range overlaps that of another vSwitch.");
  }
}

function ipv6RangeOf(vpc: Vpc, lastBits: number | undefined): string {
  if (lastBits === undefined) return "";
  if (!vpc.ipv6Range) throw new ApiError(400, "SimulatedNoIpv6", "The VPC has no IPv6 range.");
  return vpc.ipv6Range.replace("00::/56", `${lastBits.toString(16).padStart(2, "0")}::/64`);
}

function describeVSwitch(vSwitch: VSwitch): object {
  return {
    ...describePart(vSwitch),
    VSwitchId: vSwitch.id,
    VSwitchName: vSwitch.name,
    VpcId: vSwitch.vpc.id,
    ZoneId: vSwitch.zone,
    CidrBlock: vSwitch.range,
    Ipv6CidrBlock: vSwitch.ipv6Range,
  };
}
