import { InvalidInput } from "../input.ts";
import type { Model } from "../model/model.ts";
import { type EmrClusterSpec, type GroupSpec, groupSchema } from "./world.ts";

export interface EmrCluster extends Omit<EmrClusterSpec, "groups"> {
  name: string;
  groups: Map<string, Group>;
  groupsMade: number;
  nodesMade: number;
}

type GroupState = "RUNNING" | "EXTENDING" | "REDUCING" | "DISK_EXTENDING" | "MODIFYING";

/** What a group was made with or changed to, by EMR's names. */
export interface GroupSettings {
  ZoneId?: string;
  SubnetIds?: string[];
  EcsInstanceTypes?: string[];
  WithPublicIp?: boolean;
  SystemDisk?: { VolumeType?: string; Size: number };
  DataDisks?: { VolumeType?: string; Size: number; Count: number }[];
  ApplicationLayouts?: { ApplicationName: string; LayoutComponentNames: string[] }[];
  ChargePreConfig?: object;
}

export interface Group extends GroupSpec {
  id: string;
  cluster: EmrCluster;
  state: GroupState;
  /** Lists show a write only from then on. */
  changedAt: number;
  createdAt?: number;
  settings: GroupSettings;
  /** With the deleted ones, which stay listed. */
  nodes: GroupNode[];
  /** The difference of each scale that took effect. */
  scales: number[];
}

export interface GroupNode {
  id: string;
  number: number;
  state: "CREATING" | "RUNNING" | "STOPPED" | "DELETED";
  createdAt: number;
  readyAt?: number;
  deletedAt?: number;
}

const USUAL_GROUPS = [
  { name: "master", type: "MASTER", size: 1 },
  { name: "core", type: "CORE", size: 2 },
  { name: "task", type: "TASK", size: 0 },
].map((group) => groupSchema.parse(group));

export function liveNodes({ nodes }: Group): GroupNode[] {
  return nodes.filter(({ state }) => state !== "DELETED");
}

/** A cluster that is named again gives way, so a world can reshape `emr-demo`. */
export function populateEmrCluster(model: Model, { groups, ...spec }: EmrClusterSpec): void {
  const cluster = { ...spec, name: spec.name ?? spec.id, groups: new Map(), groupsMade: 0, nodesMade: 0 };
  const others = [...model.clusters.values(), ...[...model.emrClusters.values()].filter(({ id }) => id !== spec.id)];
  if (others.some(({ id, name }) => id === cluster.id || name === cluster.name)) {
    throw new InvalidInput(`id: another cluster already has the id "${cluster.id}" or the name "${cluster.name}"`);
  }
  model.emrClusters.set(cluster.id, cluster);
  for (const each of new Map([...USUAL_GROUPS, ...groups].map((group) => [group.name, group])).values()) {
    addNodes(model, addGroup(cluster, each), each.size, "RUNNING");
  }
}

/** Makes a group with no nodes. */
export function addGroup(cluster: EmrCluster, spec: GroupSpec): Group {
  const number = ++cluster.groupsMade;
  const id = spec.id ?? `${spec.type.toLowerCase()}-${number}.${cluster.id}`;
  const group: Group = { ...spec, id, cluster, state: "RUNNING", changedAt: 0, settings: {}, nodes: [], scales: [] };
  cluster.groups.set(id, group);
  return group;
}

function addNodes({ agenda }: Model, group: Group, count: number, state: GroupNode["state"]): GroupNode[] {
  const added = Array.from({ length: count }, (): GroupNode => {
    const number = ++group.cluster.nodesMade;
    return {
      id: `${group.type.toLowerCase()}-node-${number}.${group.cluster.id}`,
      number,
      state,
      createdAt: agenda.now,
    };
  });
  group.nodes.push(...added);
  return added;
}

/** Puts the group in a passing state. However the work comes out, it ends RUNNING. */
export function work(model: Model, group: Group, state: GroupState, finish: () => void): void {
  const { agenda, random, timing } = model;
  const range = state === "EXTENDING" ? timing.joinSeconds : timing.detachSeconds;
  group.state = state;
  group.changedAt = agenda.now + agenda.span(timing.listLagSeconds);
  const end = (): void => {
    if (group.behaviour === "stuck") {
      agenda.after(60, end);
      return;
    }
    finish();
    group.state = "RUNNING";
  };
  agenda.after(random.between(range, `emr/${group.id}/${group.scales.length}`), end);
}

export function scaleOut(model: Model, group: Group, count: number): void {
  const supplied = group.behaviour === "ignores" ? 0 : Math.min(count, group.supply ?? count);
  if (group.supply !== undefined) group.supply -= supplied;
  const added = addNodes(model, group, supplied, "CREATING");
  group.scales.push(count);
  work(model, group, "EXTENDING", () => {
    for (const node of added.filter(({ state }) => state === "CREATING"))
      Object.assign(node, { state: "RUNNING", readyAt: model.agenda.now });
  });
}

/** No caller can say which nodes go. Here it is the oldest. */
export function scaleIn(model: Model, group: Group, count: number): void {
  group.scales.push(-count);
  work(model, group, "REDUCING", () => {
    const leaving = group.behaviour === "ignores" ? [] : liveNodes(group).slice(0, count);
    for (const node of leaving) Object.assign(node, { state: "DELETED", deletedAt: model.agenda.now });
  });
}
