import type { MachineInput, Simulator } from "../../../simulator/index.ts";
import type { PodInput } from "../../../simulator/kubernetes/specs.ts";
import type { Dice } from "../dice.ts";
import { FOREIGN } from "../injectors/upheavals.ts";
import type { Trial } from "../trial.ts";

export const CLUSTERS = ["vke-demo", "ack-demo", "cce-demo"];
export const HOSTS_CLUSTER = "kubeadm-demo";
export const POOLS = ["workers", "batch"];
export const AUTOSCALED_POOL = "elastic";
export const AUTOSCALED_MAX = 3;

/** One cluster, and the few machines over which its operations collide. */
export interface Site {
  clusterId: string;
  machineIds: string[];
  hasAutoscaledPool?: boolean;
  /** A cluster of the same account and network, with which it shares its machines. */
  neighbourId?: string;
  /** Members of one pool, over whose availability budget moves collide. */
  crowdIds?: string[];
  /** Members of the pool that is rolled and repaired. */
  keptIds?: string[];
}

/** An empty neighbour for one of `CLUSTERS`, as a world describes it. */
export function annexOf(clusterId: string) {
  const cloud = clusterId.replace("-demo", "");
  const pools = [{ name: "workers" }, { name: "batch", labels: { pool: "batch" } }, { name: "system" }];
  return { id: `${cloud}-annex`, cloud, pools, ...(clusterId === HOSTS_CLUSTER && { version: "1.34" }) };
}

/** A host goes by its address, and gets `name` as its hostname. All hosts are clones of one image. */
export function addMachine(trial: Trial, name: string, machine: MachineInput) {
  const isHost = machine.cluster.startsWith("kubeadm");
  const identity = isHost ? { name, host: { machineId: "c".repeat(32), ...machine.host } } : { ids: [name] };
  const [id = ""] = trial.simulator.addInstances({ ...machine, ...identity });
  trial.handedOver.add(id);
  trial.story.tell(`${id} is ${JSON.stringify(machine)}`);
  return id;
}

/** The pools of hosts are in the config, so the service starts again. */
export function addPool(trial: Trial, clusterId: string, pool: Parameters<Simulator["addPool"]>[1]) {
  trial.simulator.addPool(clusterId, pool);
  if (clusterId === HOSTS_CLUSTER) trial.muster.reboot();
}

function drawMachine(dice: Dice, cluster: string, isMember: boolean): MachineInput {
  const ailments = ["init-fails", "init-fails", "never-ready", "stuck", "cleanup-fails"] as const;
  return {
    cluster,
    behaviour: dice.chance(0.25) ? dice.pick(ailments) : "healthy",
    leavesNode: dice.pick(["always", "if-failed", "never"] as const),
    failedJoinLeaves: dice.pick(["member", "member", "nothing", "raised-size"] as const),
    ...(isMember ? { pool: dice.pick(POOLS) } : dice.chance(0.07) && { tags: {} }),
  };
}

function addPods(trial: Trial, dice: Dice, clusterId: string, machineIds: string[]) {
  const kubernetes = trial.simulator.kubernetes(clusterId);
  kubernetes.addPod({ name: "agent", owner: "DaemonSet" });
  kubernetes.addBudget({ name: "guarded", selector: { app: "guarded" }, maxUnavailable: 0 });
  for (const node of machineIds.flatMap((id) => trial.witness.see(id).node?.metadata.name ?? [])) {
    kubernetes.addPod({ node, terminationSeconds: dice.between(1, 30) });
    if (dice.chance(0.25)) kubernetes.addPod({ node, labels: { app: "guarded" } });
  }
}

export function drawSite(trial: Trial, dice: Dice, clusterId: string): Site {
  trial.simulator.addPool(clusterId, {
    name: "batch",
    labels: { pool: "batch" },
    boughtBehaviour: dice.chance(0.3) ? "init-fails" : "healthy",
    ...(dice.chance(0.3) && { supply: { machines: 1 } }),
  });
  const machineIds = [true, true, false, false, false].map((isMember, index) =>
    addMachine(trial, `i-${clusterId.slice(0, 3)}${index}`, drawMachine(dice, clusterId, isMember)),
  );
  addPods(trial, dice, clusterId, machineIds);
  if (clusterId !== HOSTS_CLUSTER) return { clusterId, machineIds };

  // Its pools are in the config.
  trial.muster.reboot();
  const role = dice.pick(["control-plane", "other-cluster"] as const);
  const offLimits = trial.simulator.addInstances({ cluster: clusterId, host: { role, machineId: "c".repeat(32) } });
  return { clusterId, machineIds: [...machineIds, ...offLimits] };
}

/** Pods that a drain has to take care over: with a budget, a disk, or few places to go. */
const DEMANDING_PODS: PodInput[] = [
  { labels: { app: "quorum" }, startSeconds: 20 },
  { labels: { app: "quorum" }, nodeSelector: { pool: "batch" } },
  { owner: "StatefulSet", volume: { name: "data", detachSeconds: 25 } },
  { nodeAffinity: [{ key: "team", operator: "DoesNotExist" }], requests: { cpu: "1" }, hostPort: 443 },
];

/** Adds healthy members to one pool, with demanding pods and with labels and taints that are somebody else's. */
export function withCrowd(trial: Trial, dice: Dice, site: Site): Site {
  const { clusterId } = site;
  const kubernetes = trial.simulator.kubernetes(clusterId);
  kubernetes.addBudget({ name: "quorum", selector: { app: "quorum" }, maxUnavailable: 1 });
  const crowdIds = [7, 8, 9].map((index) => {
    const id = addMachine(trial, `i-${clusterId.slice(0, 3)}${index}`, { cluster: clusterId, pool: "batch" });
    const node = trial.witness.see(id).node?.metadata.name ?? "";
    kubernetes.editNode(node, ({ metadata, spec }) => {
      metadata.labels[`${FOREIGN}rack`] = `r${index}`;
      spec.taints = [...(spec.taints ?? []), { key: `${FOREIGN}spot`, value: "yes", effect: "PreferNoSchedule" }];
    });
    for (const pod of dice.some(DEMANDING_PODS, 2))
      kubernetes.addPod({ ...pod, node, volume: pod.volume && { ...pod.volume, name: `data-${index}` } });
    return id;
  });
  return { ...site, crowdIds, machineIds: [...site.machineIds, ...crowdIds] };
}

export function withAutoscaledPool({ simulator }: Trial, dice: Dice, site: Site): Site {
  if (site.clusterId === HOSTS_CLUSTER) return site;
  simulator.addPool(site.clusterId, {
    name: AUTOSCALED_POOL,
    autoscaling: { enabled: true, min: 0, max: AUTOSCALED_MAX },
    boughtBehaviour: dice.chance(0.2) ? "init-fails" : "healthy",
    ...(dice.chance(0.2) && { supply: { machines: 1 } }),
  });
  return { ...site, hasAutoscaledPool: true };
}

/** The site and its annex, which must be in the world. The annex brings two members, and they share all machines. */
export function withAnnex(trial: Trial, dice: Dice, site: Site): Site[] {
  const { id, cloud } = annexOf(site.clusterId);
  trial.simulator.addInstances({ cluster: id, count: 1, pool: "system", bought: true, tags: {} });
  const members = [5, 6].map((index) => addMachine(trial, `i-${cloud}${index}`, drawMachine(dice, id, true)));
  addPods(trial, dice, id, members);
  const machineIds = [...site.machineIds, ...members];
  return [
    { ...site, machineIds, neighbourId: id },
    { clusterId: id, machineIds, neighbourId: site.clusterId },
  ];
}
