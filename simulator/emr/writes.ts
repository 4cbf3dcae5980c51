import { z } from "zod";
import type { Model } from "../model/model.ts";
import { clientTokenSchema, idempotent } from "../vke/client-tokens.ts";
import { Refusal } from "../vke/errors.ts";
import { type Action, action } from "../vke/gateway.ts";
import { clusterOf, ZONE } from "./lists.ts";
import { addGroup, type EmrCluster, type Group, liveNodes, scaleIn, scaleOut, work } from "./model.ts";
import { chargeTypeSchema, groupSchema, groupTypeSchema, MOST_NODES } from "./world.ts";

const FIRST_TO_SHRINK_CORE = "3.12.0";

const count = z.int().min(1).max(MOST_NODES);
const diskSize = z.int().min(60).max(2048);
const groupName = z.string().regex(/^[\p{Script=Han}\w-]{1,128}$/u);
const periodUnit = z.enum(["Month", "Year"]).optional();
const disk = z.object({ VolumeType: z.string().optional(), Size: diskSize.default(80) });

const onCluster = z.object({ ClusterId: z.string(), ClientToken: clientTokenSchema });
const onGroup = onCluster.extend({ NodeGroupId: z.string() });

const createSchema = onCluster.extend({
  NodeGroupName: groupName,
  NodeGroupType: groupTypeSchema,
  NodeCount: count,
  ChargeType: chargeTypeSchema,
  ZoneId: z.string().default(ZONE),
  SubnetIds: z.array(z.string()).length(1).optional(),
  EcsInstanceTypes: z.array(z.string()).length(1).optional(),
  WithPublicIp: z.boolean().optional(),
  SystemDisk: disk.optional(),
  DataDisks: z.array(disk.extend({ Count: z.int().min(1).max(15).default(4) })).optional(),
  ApplicationLayouts: z
    .array(z.object({ ApplicationName: z.string(), LayoutComponentNames: z.array(z.string()).default([]) }))
    .optional(),
});

const chargeSchema = onCluster.extend({
  NodeGroupIds: z.array(z.string()).min(1),
  ChargeType: chargeTypeSchema,
  ChargePreConfig: z
    .object({
      ChargeType: chargeTypeSchema.optional(),
      ChargePeriod: z.int().optional(),
      ChargePeriodUnit: periodUnit,
      AutoRenew: z.boolean().optional(),
      AutoRenewPeriod: z.int().optional(),
      AutoRenewPeriodUnit: periodUnit,
    })
    .optional(),
});

/** EMR documents no code for a busy or a missing group, so every refusal gets the one that says least. */
function invalid(message: string): Refusal {
  return new Refusal(400, "InvalidRequest", message);
}

function requireShrinkable(group: Group, by: number): void {
  const { version, chargeType } = group.cluster;
  if (group.type === "TASK" && chargeType === "PRE") throw invalid("A subscription cluster cannot be scaled in.");
  if (group.type === "CORE" && version.localeCompare(FIRST_TO_SHRINK_CORE, "en", { numeric: true }) < 0) {
    throw invalid(`A CORE group cannot be scaled in before ${FIRST_TO_SHRINK_CORE}.`);
  }
  if (by > liveNodes(group).length) throw invalid("The group has fewer nodes than that.");
}

export function writeActions(model: Model): Record<string, Action> {
  function runningCluster(id: string): EmrCluster {
    const cluster = clusterOf(model, id);
    if (cluster.state !== "RUNNING") throw invalid(`The cluster is ${cluster.state}.`);
    return cluster;
  }

  function idleGroup(clusterId: string, id: string): Group {
    const group = runningCluster(clusterId).groups.get(id);
    if (!group) throw invalid(`The node group ${id} does not exist.`);
    if (group.state !== "RUNNING") throw invalid(`The node group is ${group.state}.`);
    return group;
  }

  function receipt(ClusterId: string): object {
    return { ClusterId, OperateId: `op-${model.random.hex("emr/operation").slice(0, 16)}`, ResultData: null };
  }

  function change<Schema extends z.ZodType<z.output<typeof onGroup>>>(
    schema: Schema,
    serve: (group: Group, input: z.output<Schema>) => void,
  ): Action {
    return action(schema, (input) => {
      serve(idleGroup(input.ClusterId, input.NodeGroupId), input);
      return receipt(input.ClusterId);
    });
  }

  function notMaster(group: Group): Group {
    if (group.type === "MASTER") throw invalid("A MASTER group cannot be scaled or deleted.");
    return group;
  }

  const actions: Record<string, Action> = {
    // Names need not be unique, so only the token keeps a repeat from making a second group.
    CreateNodeGroup: action(createSchema, (input) => {
      const { ClusterId, ClientToken: _token, NodeGroupName, NodeGroupType, NodeCount, ChargeType, ...rest } = input;
      const cluster = runningCluster(ClusterId);
      if (NodeGroupType === "MASTER") throw invalid("A cluster has one MASTER group.");
      if (rest.SubnetIds?.some((id) => id !== cluster.subnet)) throw invalid("All groups must share one subnet.");
      const spec = groupSchema.parse({ name: NodeGroupName, type: NodeGroupType, chargeType: ChargeType });
      const group = Object.assign(addGroup(cluster, spec), { settings: rest, createdAt: Math.round(model.agenda.now) });
      scaleOut(model, group, NodeCount);
      return { ...receipt(ClusterId), NodeGroupId: group.id };
    }),
    ScaleOutNodeGroup: change(onGroup.extend({ ScaleOutNodeCount: count }), (group, { ScaleOutNodeCount }) => {
      if (liveNodes(group).length + ScaleOutNodeCount > MOST_NODES) throw invalid("The group would be too large.");
      scaleOut(model, notMaster(group), ScaleOutNodeCount);
    }),
    ScaleInNodeGroup: change(onGroup.extend({ ScaleInNodeCount: count }), (group, { ScaleInNodeCount }) => {
      requireShrinkable(notMaster(group), ScaleInNodeCount);
      scaleIn(model, group, ScaleInNodeCount);
    }),
    ScaleUpNodeGroupDisk: change(onGroup.extend({ TargetDiskSize: diskSize }), (group, { TargetDiskSize }) => {
      const { DataDisks = [] } = group.settings;
      if (DataDisks.some(({ Size }) => Size >= TargetDiskSize)) throw invalid("A disk can only grow.");
      work(model, group, "DISK_EXTENDING", () => {
        for (const each of DataDisks) each.Size = TargetDiskSize;
      });
    }),
    UpdateNodeGroupAttribute: change(onGroup.extend({ NodeGroupName: groupName }), (group, { NodeGroupName }) => {
      group.name = NodeGroupName;
    }),
    UpdateNodeGroupEcsSpec: change(onGroup.extend({ TargetEcsInstanceType: z.string() }), (group, input) =>
      work(model, group, "MODIFYING", () => {
        group.settings.EcsInstanceTypes = [input.TargetEcsInstanceType];
      }),
    ),
    UpdateNodeGroupChargeType: action(chargeSchema, ({ ClusterId, NodeGroupIds, ChargeType, ChargePreConfig }) => {
      for (const group of NodeGroupIds.map((id) => idleGroup(ClusterId, id))) {
        work(model, group, "MODIFYING", () => {
          group.chargeType = ChargeType;
          group.settings.ChargePreConfig = ChargePreConfig;
        });
      }
      return receipt(ClusterId);
    }),
    DeleteNodeGroup: change(onGroup, (group) => {
      if (liveNodes(notMaster(group)).length > 0) throw invalid("The group must first be scaled to 0.");
      group.cluster.groups.delete(group.id);
    }),
  };
  return Object.fromEntries(Object.entries(actions).map(([name, serve]) => [name, idempotent(serve)]));
}
