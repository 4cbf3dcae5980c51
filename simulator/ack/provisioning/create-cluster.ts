import { clusterSchema, poolSchema } from "../../model/specs.ts";
import type { Cluster } from "../../model/types.ts";
import type { Backend } from "../backend.ts";
import { ApiError } from "../errors.ts";
import { ACCOUNT, REGION } from "../gateway.ts";
import { type Group, requireAvailable, ZONES } from "../network/networks.ts";
import { overlap } from "../network/ranges.ts";
import { isOn } from "../switches.ts";
import { newAddon } from "./addons.ts";
import type { ClusterOrder } from "./orders.ts";
import { isCreatable, NEWEST_VERSION } from "./versions.ts";

const CREATION_SECONDS = 240;
const BASIC_NODE_LIMIT = 10;
const NEW_VPC_RANGE = "192.168.0.0/16";

export function createCluster(backend: Backend, order: ClusterOrder): object {
  const { model, tasks, networks, records } = backend;
  const { kubernetes_version: version = NEWEST_VERSION } = order;
  checkOrder(backend, order, version);
  checkRanges(
    backend,
    order,
    order.vpcid === undefined ? checkZones(order) : checkNetwork(backend, order, order.vpcid),
  );

  const cluster = model.addCluster(
    clusterSchema.parse({
      id: `c${model.random.hex("ack/cluster").slice(0, 32)}`,
      cloud: ACCOUNT,
      name: order.name,
      vpc: order.vpcid ?? networks.newId("vpc"),
      subnet: order.vswitch_ids[0] ?? networks.newId("vsw"),
      version: version.split(".", 2).join("."),
      nodeLimit: order.cluster_spec === "ack.standard" ? BASIC_NODE_LIMIT : undefined,
      publicAccess: order.endpoint_public_access,
    }),
  );
  networks.provideFor(cluster, NEW_VPC_RANGE, order.zone_ids[0] ?? cluster.conventions.zone);
  for (const id of [...order.vswitch_ids, ...order.pod_vswitch_ids]) networks.vSwitch(id).users.add(cluster);
  if (order.snat_entry && isOn(model, "ack-nat-gateway-stays")) networks.vpc(cluster.vpc).hasNatGateway = true;
  const group = order.security_group_id ? networks.group(order.security_group_id) : newGroup(backend, cluster, order);
  group.users.add(cluster);
  if (isOn(model, "ack-makes-default-pool")) {
    model.addPool(cluster, poolSchema.parse({ name: cluster.conventions.defaultPoolName }));
  }

  const vswitch_ids = order.vpcid === undefined ? [cluster.subnet] : order.vswitch_ids;
  records.clusters.set(cluster, {
    settings: { ...order, vswitch_ids, security_group_id: group.id },
    version,
    addons: new Map(order.addons.filter(({ disabled }) => !disabled).map((addon) => [addon.name, newAddon(addon)])),
    ownGroupId: order.security_group_id ? undefined : group.id,
  });
  const isDoomed = isOn(model, "ack-cluster-fails");
  const job = tasks.delay(CREATION_SECONDS, () => {
    if (!isDoomed) return "done";
    cluster.forced = { phase: "failed" };
    return { failure: "The API server's load balancer could not be created." };
  });
  return { cluster_id: cluster.id, ...tasks.start(cluster, "cluster_create", "initial", [job]) };
}

function refuseIf(isWrong: unknown, message: string): void {
  if (isWrong) throw new ApiError(400, "InvalidParameter", message);
}

function checkOrder({ model }: Backend, order: ClusterOrder, version: string): void {
  const uses = (name: string): boolean => order.addons.some((addon) => addon.name.startsWith(name) && !addon.disabled);
  if (model.clustersOn(ACCOUNT).some(({ name }) => name === order.name)) {
    throw new ApiError(400, "ClusterNameAlreadyExist", `A cluster is already called ${order.name}.`);
  }
  refuseIf(order.region_id !== REGION, "The region_id is not this endpoint's.");
  refuseIf(!isCreatable(version), `No cluster can be made with the version ${version}.`);
  refuseIf(uses("flannel") === uses("terway"), "A cluster needs exactly one network add-on.");
  refuseIf(uses("flannel") && !order.container_cidr, "Flannel needs a container_cidr.");
  refuseIf(uses("terway") && order.pod_vswitch_ids.length === 0, "Terway needs pod_vswitch_ids.");
  refuseIf(order.security_group_id && order.is_enterprise_security_group, "Name a security group or ask for one.");
  refuseIf(order.encryption_provider_key && order.cluster_spec === "ack.standard", "Only Pro takes a KMS key.");
}

/** Gives the ranges of the VPC that ACK will build. */
function checkZones({ zone_ids, vswitch_ids, security_group_id }: ClusterOrder): string[] {
  refuseIf(zone_ids.length === 0 || vswitch_ids.length > 0, "Give vpcid and vswitch_ids, or else zone_ids.");
  refuseIf(!zone_ids.every((zone) => ZONES.includes(zone)), "There is no such zone.");
  refuseIf(security_group_id, "The security group is in another VPC.");
  return [NEW_VPC_RANGE];
}

/** Gives the ranges of the VPC that the order names. */
function checkNetwork({ networks }: Backend, order: ClusterOrder, vpcId: string): string[] {
  const vpc = networks.vpc(vpcId);
  refuseIf(order.zone_ids.length > 0 || order.vswitch_ids.length === 0, "Give vswitch_ids, and no zone_ids.");
  for (const vSwitch of [...order.vswitch_ids, ...order.pod_vswitch_ids].map((id) => networks.vSwitch(id))) {
    requireAvailable(vSwitch, "IncorrectVSwitchStatus");
    refuseIf(vSwitch.vpc !== vpc, `${vSwitch.id} is in another VPC.`);
  }
  const groupId = order.security_group_id;
  refuseIf(groupId && networks.group(groupId).vpc !== vpc, "The security group is in another VPC.");
  return [vpc.range, ...vpc.secondaryRanges];
}

function checkRanges({ model, records }: Backend, order: ClusterOrder, vpcRanges: string[]): void {
  const neighbours = model.clustersOn(ACCOUNT).filter(({ vpc }) => vpc === order.vpcid);
  const theirs = neighbours.map((cluster) => records.of(cluster).settings);
  const taken = [
    ...vpcRanges,
    ...theirs.flatMap((each) => [each.service_cidr ?? [], each.container_cidr ?? []].flat()),
  ];
  for (const field of ["container_cidr", "service_cidr"] as const) {
    const range = order[field];
    if (range === undefined) continue;
    const clash = taken.find((other) => overlap(other, range));
    refuseIf(clash, `The ${field} overlaps ${clash}.`);
    taken.push(range);
  }
}

function newGroup({ networks }: Backend, cluster: Cluster, order: ClusterOrder): Group {
  const group: Group = {
    ...networks.newPart("sg", `alicloud-cs-auto-created-security-group-${cluster.id}`),
    vpc: networks.vpc(cluster.vpc),
    type: order.is_enterprise_security_group ? "enterprise" : "normal",
    resourceGroupId: order.resource_group_id,
    rules: new Map(),
    users: new Set(),
  };
  networks.groups.set(group.id, group);
  return group;
}
