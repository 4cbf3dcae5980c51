import type { Harness, HarnessOptions } from "../../support/harness.ts";
import { start } from "../../support/scenario.ts";

/** `emr-demo`, with its `task` group and the cluster itself as given. */
export function startWith(task: object = {}, options: HarnessOptions & { cluster?: object } = {}) {
  const cluster = { id: "emr-demo", groups: [{ name: "task", ...task }], ...options.cluster };
  return start({ world: { emrClusters: [cluster] }, ...options });
}

export function scale(more: object) {
  return { kind: "scale", clusterId: "emr-demo", nodePoolId: "task", ...more };
}

/** By the simulator's own account. */
export function group({ simulator }: Harness, name = "task") {
  return simulator.state().nodeGroups.find((each) => each.name === name);
}

export function liveGroup({ simulator }: Harness, name = "task") {
  const groups = [...simulator.model.emrClusters.values()].flatMap(({ groups }) => [...groups.values()]);
  const found = groups.find((each) => each.name === name);
  if (!found) throw new Error(`There is no group ${name}`);
  return found;
}
