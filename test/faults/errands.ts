import { readFileSync } from "node:fs";
import type { Outcome } from "../../lib/core/views/operation.ts";
import type { MachineInput } from "../../simulator/index.ts";
import { CONSENT } from "./workload/requests.ts";
import { HOSTS_CLUSTER } from "./workload/world.ts";

export const MACHINE = "i-swept";
export const OTHER_POOL = "batch";
const SETTINGS = { labels: { team: "ml" }, taints: [{ key: "gpu", value: "a10", effect: "NoSchedule" }] };
const JOIN = { kind: "join", nodePoolId: "workers", instanceIds: [MACHINE], kubernetesConfig: SETTINGS, ...CONSENT };

export interface Errand {
  machine: Partial<MachineInput>;
  /** What is run beforehand, with no crash. */
  first?: object;
  /** Without one, the machine falls ill, and the config has it repaired. */
  request?: object;
  /** How it ends, with or without a crash. */
  outcome: Outcome;
  /** How it may end instead, after a crash that leaves a call in doubt. */
  inDoubt?: Outcome;
}

const ROLL = { kind: "roll", nodes: [MACHINE] };
const ON_A_MEMBER = { machine: { pool: "workers" }, outcome: "succeeded" } as const;

const ERRANDS: Record<string, Errand> = {
  join: { machine: {}, request: JOIN, outcome: "succeeded" },
  undo: { machine: { behaviour: "init-fails" }, request: JOIN, outcome: "rolled-back" },
  removal: {
    machine: { pool: "workers" },
    request: { kind: "remove", nodes: [MACHINE], ...CONSENT },
    outcome: "succeeded",
  },
  configure: { ...ON_A_MEMBER, request: { kind: "configure", nodes: [MACHINE], kubernetesConfig: SETTINGS } },
  move: {
    ...ON_A_MEMBER,
    request: { kind: "move", nodes: [MACHINE], to: { nodePoolId: OTHER_POOL, kubernetesConfig: SETTINGS }, ...CONSENT },
  },
  scale: {
    machine: {},
    request: {
      kind: "scale",
      nodePoolId: "workers",
      by: 2,
      standby: [MACHINE],
      buy: true,
      kubernetesConfig: SETTINGS,
      ...CONSENT,
    },
    outcome: "succeeded",
  },
  shrink: { ...ON_A_MEMBER, request: { kind: "scale", nodePoolId: "workers", by: -1, standby: [MACHINE], ...CONSENT } },
  reboot: { ...ON_A_MEMBER, request: { ...ROLL, action: "reboot" } },
  drain: { ...ON_A_MEMBER, request: { kind: "drain", nodes: [MACHINE] } },
  repair: ON_A_MEMBER,
  sync: {
    machine: {},
    request: { kind: "sync", machines: [{ id: MACHINE, pool: "workers", ...SETTINGS }], ...CONSENT },
    outcome: "succeeded",
  },
};

const CLOUD_ERRANDS: Record<string, Errand> = {
  ...ERRANDS,
  // A node that was down already cannot show that its reboot never came, so Muster leaves it to a person.
  repair: { ...ON_A_MEMBER, inDoubt: "kept" },
  "re-image": { ...ON_A_MEMBER, request: { ...ROLL, action: "reimage", ...CONSENT } },
};

/** Hosts cannot be bought. They run a script first, and an undo resets one whose kubelet has joined. */
const HOST_ERRANDS: Record<string, Errand> = {
  ...ERRANDS,
  join: { ...ERRANDS.join, request: { ...JOIN, initializeScript: btoa("swapoff -a") } },
  "undo with a reset": {
    ...ERRANDS.undo,
    machine: { behaviour: "never-ready" },
    request: { ...JOIN, timeoutMinutes: 1 },
  },
  scale: { ...ERRANDS.scale, request: { ...ERRANDS.scale.request, by: 1, buy: false } },
  patch: { ...ON_A_MEMBER, request: { ...ROLL, script: btoa("echo patched"), reboot: "always" } },
};

/** Each cloud's example template. Between them they hold nodes, pools, EMR groups, clusters and a network. */
const TEMPLATES: Record<string, object> = {
  "vke-demo": { account: "vke", template: example("nodes.pulumi.yaml"), parameters: { instanceId: MACHINE } },
  "ack-demo": { account: "ack", template: example("cluster.ros.yaml") },
  "cce-demo": { account: "cce", template: example("cluster.aos.yaml") },
};

function example(name: string) {
  return readFileSync(new URL(`../../examples/templates/${name}`, import.meta.url), "utf8");
}

const ON_EMR = { machine: {}, outcome: "succeeded" } as const;
const EMR_SCALE = { kind: "scale", clusterId: "emr-demo", nodePoolId: "task" };
const EMR_ERRANDS: Record<string, Errand> = {
  "scale of EMR": { ...ON_EMR, request: { ...EMR_SCALE, by: 2 } },
  "shrink of EMR": { ...ON_EMR, first: { ...EMR_SCALE, by: 2 }, request: { ...EMR_SCALE, by: -1 } },
};

/** By name, what the sweep does on this cluster's provider. */
export function errandsOn(clusterId: string): Record<string, Errand> {
  if (clusterId === HOSTS_CLUSTER) return HOST_ERRANDS;
  const stack = { clusterId: undefined, stack: "shop", ...CONSENT };
  const apply = { kind: "apply", ...stack, ...TEMPLATES[clusterId] };
  return {
    ...CLOUD_ERRANDS,
    ...(clusterId === "vke-demo" && EMR_ERRANDS),
    apply: { machine: {}, request: apply, outcome: "succeeded" },
    destroy: { machine: {}, first: apply, request: { kind: "destroy", ...stack }, outcome: "succeeded" },
  };
}
