import type { Simulator } from "../../../simulator/index.ts";
import { CONSENT, join } from "../../support/scenario.ts";

/** A path through a workflow. It has a cluster to itself, so that all can run at once. */
export interface Path {
  workflow: string;
  name: string;
  /** Sets the simulator up, and returns the requests to run in turn. The last is the one that is judged. */
  requests(simulator: Simulator, cluster: string): object[];
  ends: string;
  /** A state that it must visit. */
  through: string;
}

const SCRIPT = btoa("#!/bin/sh\n");

function member(simulator: Simulator, cluster: string, more = {}) {
  return simulator.addInstances({ cluster, count: 1, pool: "workers", ...more });
}

function nodeOf(simulator: Simulator, [id]: string[]) {
  return simulator.instance(id).node?.metadata.name ?? "";
}

function applyNodes(stack: string, ids: string[]) {
  const node = (instanceId: string) => ({
    type: "bytepluscc:vke:Node",
    properties: { clusterId: stack, nodePoolId: "workers", instanceId },
  });
  const resources = Object.fromEntries(ids.map((id, index) => [`node${index}`, node(id)]));
  return { kind: "apply", stack, account: "vke", template: { name: "nodes", runtime: "yaml", resources }, ...CONSENT };
}

const SUCCESSES: Omit<Path, "name" | "ends">[] = [
  {
    workflow: "join",
    through: "ApplyLabelsAndTaints",
    requests: (simulator, cluster) => [
      join(cluster, simulator.addInstances({ cluster, count: 2 }), { nodePoolId: "", initializeScript: SCRIPT }),
    ],
  },
  {
    workflow: "configure",
    through: "ConfigureNodes",
    requests: (simulator, clusterId) => [
      { kind: "configure", clusterId, nodes: member(simulator, clusterId), kubernetesConfig: { cordon: true } },
    ],
  },
  {
    workflow: "remove",
    through: "DetachNodes",
    requests: (simulator, clusterId) => [
      { kind: "remove", clusterId, nodes: member(simulator, clusterId), ...CONSENT },
    ],
  },
  {
    workflow: "move",
    through: "JoinNewPool",
    requests: (simulator, clusterId) => [
      { kind: "move", clusterId, nodes: member(simulator, clusterId), to: {}, ...CONSENT },
    ],
  },
  {
    workflow: "scale",
    through: "AdoptNodes",
    requests: (_simulator, clusterId) => [{ kind: "scale", clusterId, nodePoolId: "workers", size: 1 }],
  },
  {
    workflow: "scaleGroup",
    through: "ResizeGroup",
    requests: (_simulator, cluster) => [{ kind: "scale", clusterId: `emr-${cluster}`, nodePoolId: "task", by: 1 }],
  },
  {
    workflow: "apply",
    through: "ChangeNodes",
    requests: (simulator, cluster) => [applyNodes(cluster, simulator.addInstances({ cluster, count: 1 }))],
  },
  {
    workflow: "destroy",
    through: "ChangeNodes",
    requests: (simulator, cluster) => [
      applyNodes(cluster, simulator.addInstances({ cluster, count: 1 })),
      { kind: "destroy", stack: cluster, ...CONSENT },
    ],
  },
];

const COMPENSATIONS: Omit<Path, "name">[] = [
  {
    workflow: "join",
    ends: "failed",
    through: "Compensate",
    requests: (simulator, cluster) => [
      join(cluster, simulator.addInstances({ cluster, count: 1, behaviour: "init-fails" })),
    ],
  },
  {
    workflow: "configure",
    ends: "needs-attention",
    through: "RestoreNodes",
    requests(simulator, clusterId) {
      const nodes = member(simulator, clusterId);
      const kubernetes = simulator.kubernetes(clusterId);
      kubernetes.beforeNextPatch((name) => kubernetes.deleteNode(name));
      return [{ kind: "configure", clusterId, nodes, kubernetesConfig: { cordon: true } }];
    },
  },
  {
    workflow: "remove",
    ends: "failed",
    through: "RestoreNodes",
    requests(simulator, clusterId) {
      const nodes = member(simulator, clusterId);
      simulator.kubernetes(clusterId).addPod({ node: nodeOf(simulator, nodes), terminationSeconds: "never" });
      return [{ kind: "remove", clusterId, nodes, drain: { timeoutMinutes: 1 }, ...CONSENT }];
    },
  },
  {
    workflow: "move",
    ends: "failed",
    through: "ReturnToOldPool",
    requests(simulator, clusterId) {
      const to = { readyWhen: { allocatable: { "nvidia.com/gpu": 1 } }, timeoutMinutes: 1 };
      return [{ kind: "move", clusterId, nodes: member(simulator, clusterId), to, ...CONSENT }];
    },
  },
  {
    workflow: "scale",
    ends: "failed",
    through: "BuyNodes",
    requests(simulator, clusterId) {
      simulator.pool(clusterId, "workers").boughtBehaviour = "init-fails";
      return [{ kind: "scale", clusterId, nodePoolId: "workers", size: 1 }];
    },
  },
  {
    workflow: "apply",
    ends: "failed",
    through: "ChangeNodes",
    requests: (simulator, cluster) => [
      applyNodes(cluster, simulator.addInstances({ cluster, count: 1, behaviour: "init-fails" })),
    ],
  },
];

export const PATHS = [
  ...["success", "retry"].flatMap((name) => SUCCESSES.map((path) => ({ ...path, name, ends: "succeeded" }))),
  ...COMPENSATIONS.map((path) => ({ ...path, name: "compensation" })),
].map((path) => ({ ...path, cluster: `${path.workflow}-${path.name}`.toLowerCase() }));
