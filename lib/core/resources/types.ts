import { z } from "zod";
import { AckClusterSpec } from "./specs/ack-cluster.ts";
import { AckNodePoolSpec } from "./specs/ack-node-pool.ts";
import { SecurityGroupSpec, VpcSpec, VSwitchSpec } from "./specs/alibaba-network.ts";
import { EmrNodeGroupSpec, VkeNodeSpec } from "./specs/byteplus.ts";
import { CceClusterSpec, CceNodePoolSpec } from "./specs/cce.ts";

export const ResourceType = z.enum([
  "vke-node",
  "emr-node-group",
  "ack-cluster",
  "ack-node-pool",
  "vpc",
  "vswitch",
  "security-group",
  "cce-cluster",
  "cce-node-pool",
]);
export type ResourceType = z.infer<typeof ResourceType>;

export interface TypeFacts {
  cloud: "vke" | "ack" | "cce";
  spec: z.ZodType;
  /** What a driver reports. `id` is the cloud's id or, where there is one, the import id. `null` is "has none". */
  outputs: readonly string[];
  /** The outputs that belong in the secret store. */
  secretOutputs?: readonly string[];
  /** The fields that hold a secret whatever their value came from, as dotted paths. */
  secretFields?: readonly string[];
  /** The fields that can change in place, as dotted paths. A change to any other needs a replacement. */
  inPlace: readonly string[];
  /** The parts of the id, joined by `|`, by which a stack can adopt one that exists. */
  importId?: readonly string[];
}

const TYPES = {
  "vke-node": {
    cloud: "vke",
    spec: VkeNodeSpec,
    // `status` is {phase, conditions: [{type}]}.
    outputs: [
      "id",
      "nodeId",
      "nodePoolId",
      "imageId",
      "name",
      "zoneId",
      "isVirtual",
      "roles",
      "createdTime",
      "updatedTime",
      "status",
    ],
    secretFields: ["initializeScript"],
    inPlace: ["kubernetesConfig.labels", "kubernetesConfig.taints", "kubernetesConfig.cordon"],
    importId: ["clusterId", "nodePoolId", "nodeId"],
  },
  "emr-node-group": {
    cloud: "vke",
    spec: EmrNodeGroupSpec,
    // `nodes` is [{nodeId, nodeName, nodeState, nodeFqdn, privateIp, publicIp, ecsInstanceType, createdTime,
    // readyTime, terminateTime}].
    outputs: [
      "id",
      "nodeGroupId",
      "nodeGroupState",
      "zoneId",
      "createdTime",
      "terminateTime",
      "layoutComponentNames",
      "nodes",
    ],
    inPlace: ["nodeGroupName", "nodeCount", "chargeType", "chargePreConfig", "targetDiskSize", "ecsInstanceTypes"],
    importId: ["clusterId", "nodeGroupId"],
  },
  "ack-cluster": {
    cloud: "ack",
    spec: AckClusterSpec,
    // `nodes` and `scalingGroupId` (the default pool's) settle only after the cluster's pools do.
    outputs: [
      "id",
      "taskId",
      "workerRamRoleName",
      "nodes",
      "scalingGroupId",
      "apiServerSlbId",
      "ingressSlbId",
      "kubeconfig",
      "privateKubeconfig",
    ],
    secretOutputs: ["kubeconfig", "privateKubeconfig"],
    // The last three are Muster's to remember, and need no call.
    inPlace: [
      "kubernetesVersion",
      "addons",
      "resourceGroupId",
      "tags",
      "deletionProtection",
      "deleteOptions",
      "formatDisk",
      "keepInstanceName",
    ],
  },
  "ack-node-pool": {
    cloud: "ack",
    spec: AckNodePoolSpec,
    outputs: ["id"],
    secretFields: ["scalingGroup.loginPassword", "kubernetesConfig.userData"],
    inPlace: [
      "scalingGroup.desiredSize",
      "scalingGroup.instanceTypes",
      "scalingGroup.dataDisks",
      "scalingGroup.tags",
      "kubernetesConfig.labels",
      "kubernetesConfig.taints",
      "nodePoolInfo.resourceGroupId",
      "autoScaling",
      "management",
    ],
  },
  vpc: {
    cloud: "ack",
    spec: VpcSpec,
    outputs: ["id", "vRouterId", "routeTableId", "vpcName"],
    inPlace: ["vpcName", "description", "cidrBlock", "enableIpv6"],
  },
  vswitch: {
    cloud: "ack",
    spec: VSwitchSpec,
    // `ipv6CidrBlock` is the range, where the spec's is a number.
    outputs: ["id", "vSwitchName", "ipv6CidrBlock"],
    inPlace: ["vSwitchName", "description"],
  },
  "security-group": {
    cloud: "ack",
    spec: SecurityGroupSpec,
    outputs: ["id", "securityGroupName"],
    inPlace: ["securityGroupIngress", "securityGroupEgress", "tags"],
  },
  "cce-cluster": { cloud: "cce", spec: CceClusterSpec, outputs: ["id"], inPlace: [] },
  "cce-node-pool": {
    cloud: "cce",
    spec: CceNodePoolSpec,
    outputs: ["id"],
    secretFields: ["preInstall", "postInstall"],
    inPlace: ["name", "instances", "labels", "sshKeyName"],
  },
} as const satisfies Record<ResourceType, TypeFacts>;

export const RESOURCE_TYPES: Record<ResourceType, TypeFacts> = TYPES;

/** What a driver is handed: checked, with defaults, and with every reference resolved. */
export type SpecOf<Type extends ResourceType> = z.output<(typeof TYPES)[Type]["spec"]>;

export type OutputName<Type extends ResourceType> = (typeof TYPES)[Type]["outputs"][number];
