import { z } from "zod";
import { dismiss } from "../model/membership.ts";
import { isScaling } from "../model/model.ts";
import { populateCluster } from "../model/populate.ts";
import { resize } from "../model/scaling.ts";
import { clusterSchema, poolSchema } from "../model/specs.ts";
import type { Member } from "../model/types.ts";
import type { Context } from "../plugin.ts";
import { ACCOUNT, REGION, SWITCHES } from "./account.ts";
import { clusterOf, describeCluster, requirePhase } from "./clusters.ts";
import { documented, invalid } from "./errors.ts";
import { loginSchema, requireKeyPair } from "./login.ts";
import { customPoolOf, describePool, labelMap, poolName, requireRoom, taintList, userTagList } from "./pools.ts";
import { type Call, CLUSTER, POOL, PROJECT, type Route, readBody, route } from "./route.ts";

const NEWEST_VERSION = "v1.33";
const NODE_LIMITS: Record<string, number> = { small: 50, medium: 200, large: 1000, xlarge: 2000 };

const zone = z.string().regex(new RegExp(`^${REGION}[a-c]$`), "no such availability zone");
const volumetype = z.enum(["SAS", "SSD", "GPSSD", "ESSD", "GPSSD2", "ESSD2"]);

const createClusterSchema = z.object({
  metadata: z.object({ name: z.string().regex(/^[a-z][a-z0-9-]{2,126}[a-z0-9]$/) }),
  spec: z.object({
    flavor: z.string().regex(/^cce\.(s1\.(small|medium|large)|s2\.(small|medium|large|xlarge))$/),
    version: z.string().default(NEWEST_VERSION),
    type: z.enum(["VirtualMachine", "ARM64"]).default("VirtualMachine"),
    description: z.string().optional(),
    hostNetwork: z.object({ vpc: z.string().min(1), subnet: z.string().min(1), highwaySubnet: z.string().optional() }),
    containerNetwork: z.object({
      mode: z.enum(["overlay_l2", "vpc-router", "eni"]),
      cidrs: z.array(z.object({ cidr: z.cidrv4() })).optional(),
    }),
    kubeProxyMode: z.enum(["iptables", "ipvs", "nftables"]).optional(),
    masters: z.array(z.object({ availabilityZone: zone })).optional(),
    extendParam: z.object({ clusterAZ: z.string().optional() }).optional(),
    clusterTags: z.array(z.object({ key: z.string(), value: z.string() })).optional(),
    deletionProtection: z.boolean().optional(),
  }),
});

const createPoolSchema = z.object({
  metadata: z.object({ name: poolName }),
  spec: z.object({
    initialNodeCount: z.int().min(0).default(0),
    nodeTemplate: z.object({
      flavor: z.string().min(1),
      az: zone,
      os: z.string().min(1),
      login: loginSchema,
      rootVolume: z.object({ volumetype, size: z.int().min(40).max(1024) }),
      dataVolumes: z
        .array(z.object({ volumetype, size: z.int().min(100).max(32_768), "hw:passthrough": z.boolean().optional() }))
        .min(1),
      k8sTags: labelMap.default({}),
      taints: taintList.default([]),
      userTags: userTagList.optional(),
      publicIP: z
        .object({
          iptype: z.string(),
          bandwidth: z.object({
            size: z.int(),
            sharetype: z.literal("PER"),
            chargemode: z.literal("traffic").optional(),
          }),
        })
        .optional(),
      extendParam: z
        .object({ "alpha.cce/preInstall": z.base64().optional(), "alpha.cce/postInstall": z.base64().optional() })
        .optional(),
    }),
  }),
});

/** Left unsaid, the servers that CCE bought go with the cluster. */
function leaveDeletedCluster(member: Member, query: URLSearchParams): void {
  const { machine } = member;
  const isPrepaid = machine.billing === "prepaid";
  const unsaid = machine.bought && !isPrepaid ? "delete" : "reset";
  const policy = query.get(isPrepaid ? "periodic_node_policy" : "ondemand_node_policy") ?? unsaid;
  dismiss(member, false);
  if (policy === "delete" && !isPrepaid) machine.exists = false;
  else if (policy !== "retain") machine.diskWipes++;
}

export function provisioningRoutes(context: Context): Route[] {
  const { model } = context;
  const { agenda, random, timing } = model;

  function createCluster(call: Call): object {
    const { metadata, spec } = readBody(createClusterSchema, call);
    const { name } = metadata;
    const [, minor = 0] = /^v1\.(\d+)/.exec(spec.version) ?? [];
    if (Number(minor) < 25) throw invalid(`the version ${spec.version} is not supported`, "CCE.01400015");
    if (spec.extendParam?.clusterAZ === "multi_az" && !spec.flavor.startsWith("cce.s2"))
      throw invalid("multi_az needs three masters");
    if (model.clustersOn(ACCOUNT).some((other) => other.name === name))
      throw documented("CCE.01409001", "The resource already exists.");

    const id = random.uuid("cce/cluster");
    const { vpc, subnet } = spec.hostNetwork;
    const nodeLimit = NODE_LIMITS[spec.flavor.split(".")[2] ?? ""];
    const known = { id, cloud: ACCOUNT, vpc, subnet, nodeLimit, version: spec.version.slice(1), publicAccess: false };
    const cluster = populateCluster(model, clusterSchema.parse(known));
    Object.assign(cluster, { name, declared: spec, forced: { phase: "Creating" } });
    agenda.after(random.between(timing.joinSeconds, `cce/create/${id}`), () => {
      cluster.forced = model.switches.has(SWITCHES.clusterCreationFails) ? { phase: "Error" } : undefined;
    });
    return describeCluster(context, cluster);
  }

  function deleteCluster(call: Call): object {
    const cluster = clusterOf(model, call);
    requirePhase(cluster, "Available", "Unavailable", "Error");
    if (cluster.declared?.deletionProtection) throw invalid("the cluster has deletion protection", "CCE.01400034");
    if ([...cluster.pools.values()].some(({ counts }) => counts.creating > 0))
      throw invalid("a node is being created", "CCE.01400024");
    cluster.forced = { phase: "Deleting" };
    agenda.after(random.between(timing.detachSeconds, `cce/delete/${cluster.id}`), () => {
      for (const member of [...cluster.members.values()]) leaveDeletedCluster(member, call.query);
      model.clusters.delete(cluster.id);
    });
    return describeCluster(context, cluster);
  }

  function createPool(call: Call): object {
    const cluster = clusterOf(model, call);
    const { metadata, spec } = readBody(createPoolSchema, call);
    const { k8sTags: labels, taints, ...template } = spec.nodeTemplate;
    requirePhase(cluster, "Available", "ScalingUp", "ScalingDown");
    requireKeyPair(model, template.login);
    if ([...cluster.pools.values()].some(({ name }) => name === metadata.name))
      throw documented("CCE.01409001", "The resource already exists.");
    requireRoom(cluster, spec.initialNodeCount);

    const dataDisks = template.dataVolumes.map((disk) => ({ sizeGiB: disk.size, type: disk.volumetype.toLowerCase() }));
    const supply = model.switches.has(SWITCHES.newPoolsSellOut) ? { machines: 1 } : undefined;
    const known = { name: metadata.name, labels, taints, instanceType: template.flavor, dataDisks, supply };
    const pool = Object.assign(model.addPool(cluster, poolSchema.parse(known)), { declared: template });
    resize(model, pool, spec.initialNodeCount);
    return describePool(pool);
  }

  /** It destroys every server in the pool, whoever bought it and whether or not its node is locked. */
  function deletePool(call: Call): object {
    const pool = customPoolOf(model, call);
    const members = [...pool.members];
    if (isScaling(pool) || pool.forced?.phase === "Deleting")
      throw documented("CCE.01403006", "The node pool has nodes that are being installed or deleted.");
    if (members.some(({ machine }) => machine.billing === "prepaid")) throw invalid("the pool has subscription nodes");
    pool.forced = { phase: "Deleting" };
    agenda.after(random.between(timing.detachSeconds, `cce/delete/${pool.id}`), () => {
      for (const member of [...pool.members]) {
        dismiss(member, false);
        member.machine.exists = false;
      }
      pool.cluster.pools.delete(pool.id);
    });
    return describePool(pool);
  }

  return [
    route("CreateCluster", `POST ${PROJECT}/clusters`, createCluster, 201),
    route("DeleteCluster", `DELETE ${CLUSTER}`, deleteCluster),
    route("CreateNodePool", `POST ${CLUSTER}/nodepools`, createPool, 201),
    route("DeleteNodePool", `DELETE ${POOL}`, deletePool),
  ];
}
