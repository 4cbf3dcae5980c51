import type { MachineInput } from "../../../simulator/index.ts";
import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";

export const CLUSTERS = ["vke-demo", "ack-demo", "cce-demo"];
export const POOLS = ["workers", "batch"];

/** One cluster, and the few machines over which its operations collide. */
export interface Site {
  clusterId: string;
  machineIds: string[];
}

export function addMachine(trial: Trial, id: string, machine: MachineInput) {
  trial.simulator.addInstances({ ...machine, ids: [id] });
  trial.handedOver.add(id);
  trial.story.tell(`${id} is ${JSON.stringify(machine)}`);
  return id;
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

export function drawSite(trial: Trial, dice: Dice, clusterId: string): Site {
  const { simulator } = trial;
  const kubernetes = simulator.kubernetes(clusterId);
  simulator.addPool(clusterId, {
    name: "batch",
    labels: { pool: "batch" },
    boughtBehaviour: dice.chance(0.3) ? "init-fails" : "healthy",
    ...(dice.chance(0.3) && { supply: { machines: 1 } }),
  });
  const machineIds = [true, true, false, false, false].map((isMember, index) =>
    addMachine(trial, `i-${clusterId.slice(0, 3)}${index}`, drawMachine(dice, clusterId, isMember)),
  );

  kubernetes.addPod({ name: "agent", owner: "DaemonSet" });
  kubernetes.addBudget({ name: "guarded", selector: { app: "guarded" }, maxUnavailable: 0 });
  for (const node of machineIds.flatMap((id) => trial.witness.see(id).node?.metadata.name ?? [])) {
    kubernetes.addPod({ node, terminationSeconds: dice.between(1, 30) });
    if (dice.chance(0.25)) kubernetes.addPod({ node, labels: { app: "guarded" } });
  }
  return { clusterId, machineIds };
}
