import { expect } from "vitest";
import type { OperationView } from "../../../lib/core/views/operation.ts";
import type { MachineInput } from "../../../simulator/index.ts";
import type { Harness, HarnessOptions } from "../../support/harness.ts";
import { GPU_TAINT, start, TEAM_LABEL } from "../../support/scenario.ts";

/** Nodes come up sooner than usual, since every simulated second of polling costs real time. */
export function startQuickly(options: HarnessOptions = {}) {
  return start({ timing: { joinSeconds: [50, 70], detachSeconds: [10, 20] }, ...options });
}

/** A scale of `workers` with one label and one taint, and no consent. */
export function scale(clusterId: string, more: object) {
  const kubernetesConfig = { labels: TEAM_LABEL, taints: [GPU_TAINT] };
  return { kind: "scale", clusterId, nodePoolId: "workers", kubernetesConfig, ...more };
}

export function idsOf({ targets }: OperationView) {
  return targets.map(({ id }) => id);
}

/** Machines that have been there for a while, as a user's own have. */
export async function ownMachines(muster: Harness, cluster: string, count: number, more: Partial<MachineInput> = {}) {
  const ids = muster.simulator.addInstances({ cluster, count, ...more });
  await muster.wait(60);
  return ids;
}

/** Has Muster buy nodes, so that it knows whose they are on every cloud. */
export async function buy(muster: Harness, cluster: string, count: number) {
  const operation = await muster.run(scale(cluster, { by: count }));
  expect(operation.status).toBe("succeeded");
  return idsOf(operation);
}

export function everBought({ simulator }: Harness, cluster: string) {
  const { instances } = simulator.state();
  return instances.filter((each) => each.cluster === cluster && each.bought && (each.pool ?? "workers") === "workers");
}

/** By the simulator's own account: the pool has this many members, and wants no more. */
export function expectSize({ simulator }: Harness, cluster: string, size: number, pool = "workers") {
  const { members, desired } = simulator.pool(cluster, pool);
  expect({ members: members.size, desired }).toEqual({ members: size, desired: size });
}

export function existing({ simulator }: Harness, ids: string[]) {
  return ids.filter((id) => simulator.instance(id).exists);
}

export function nodeName({ simulator }: Harness, id: string) {
  return simulator.instance(id).node?.metadata.name ?? "";
}

export const ORDER_ACTIONS: Record<string, string> = {
  "vke-demo": "ScaleNodePool",
  "ack-demo": "ModifyClusterNodePool",
  "cce-demo": "ScaleNodePool",
};

export const RELEASE_ACTIONS: Record<string, string> = {
  "vke-demo": "DeleteNodes",
  "ack-demo": "RemoveNodePoolNodes",
  "cce-demo": "ScaleNodePool",
};
