import { expect } from "vitest";
import { Busy, Throttled } from "../../../lib/core/errors.ts";
import type { StepName, WorkflowName } from "../../../lib/core/workflow.ts";
import type { Simulator } from "../../../simulator/index.ts";
import { CONSENT, join } from "../../support/scenario.ts";
import type { Fault } from "./step-faults.ts";
import { announceEnd, operate, sayInChat, taskGroupOf, type Walk } from "./walks.ts";

export const PATH_NAMES = ["success", "retry", "compensation"] as const;

/** A path through a workflow. It has a cluster to itself, so that all can run at once. */
export interface Path {
  workflow: WorkflowName;
  name: (typeof PATH_NAMES)[number];
  walk: Walk;
  fault?: Fault;
  /** States that it must visit. */
  through: string[];
  /** Errors that its history must hold. */
  errors?: string[];
  /** Part of its ending. */
  expected: object;
}

interface OperationPath extends Pick<Path, "workflow" | "through" | "fault" | "errors"> {
  /** Sets the simulator up, and gives the requests to run in turn. The last is the one that is judged. */
  requests(simulator: Simulator, cluster: string): Iterable<{ kind: string }>;
  ends: string;
  expected?: object;
}

const NOT_YET = "The cloud is turning calls away";

const throttleEachOnce: Fault = (_step, attempt) => (attempt === 1 ? new Throttled(NOT_YET) : undefined);

function throttle(victim: StepName, times: number): Fault {
  return (step, attempt) => (step === victim && attempt <= times ? new Throttled(NOT_YET) : undefined);
}

/** No Retry matches `Busy`, so it goes straight to the Catch. */
function busyOnce(victim: StepName): Fault {
  return (step, attempt) => (step === victim && attempt === 1 ? new Busy(NOT_YET) : undefined);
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

const SUCCESSES: Omit<OperationPath, "ends">[] = [
  {
    workflow: "join",
    through: ["ApplyLabelsAndTaints"],
    requests: (simulator, cluster) => [
      join(cluster, simulator.addInstances({ cluster, count: 2 }), { nodePoolId: "", initializeScript: SCRIPT }),
    ],
  },
  {
    workflow: "configure",
    through: ["ConfigureNodes"],
    requests: (simulator, clusterId) => [
      { kind: "configure", clusterId, nodes: member(simulator, clusterId), kubernetesConfig: { cordon: true } },
    ],
  },
  {
    workflow: "remove",
    through: ["DetachNodes"],
    requests: (simulator, clusterId) => [
      { kind: "remove", clusterId, nodes: member(simulator, clusterId), ...CONSENT },
    ],
  },
  {
    workflow: "move",
    through: ["JoinNewPool"],
    requests: (simulator, clusterId) => [
      { kind: "move", clusterId, nodes: member(simulator, clusterId), to: {}, ...CONSENT },
    ],
  },
  {
    workflow: "scale",
    through: ["AdoptNodes"],
    requests: (_simulator, clusterId) => [{ kind: "scale", clusterId, nodePoolId: "workers", size: 1 }],
  },
  {
    workflow: "scaleGroup",
    through: ["ResizeGroup"],
    requests: (_simulator, cluster) => [{ kind: "scale", clusterId: `emr-${cluster}`, nodePoolId: "task", by: 1 }],
  },
  {
    workflow: "apply",
    through: ["ChangeNodes"],
    requests: (simulator, cluster) => [applyNodes(cluster, simulator.addInstances({ cluster, count: 1 }))],
  },
  {
    workflow: "destroy",
    through: ["ChangeNodes"],
    requests: (simulator, cluster) => [
      applyNodes(cluster, simulator.addInstances({ cluster, count: 1 })),
      { kind: "destroy", stack: cluster, ...CONSENT },
    ],
  },
];

const COMPENSATIONS: OperationPath[] = [
  {
    workflow: "join",
    ends: "failed",
    through: ["Compensate"],
    requests: (simulator, cluster) => [
      join(cluster, simulator.addInstances({ cluster, count: 1, behaviour: "init-fails" })),
    ],
  },
  {
    workflow: "configure",
    ends: "needs-attention",
    through: ["RestoreNodes"],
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
    through: ["RestoreNodes"],
    requests(simulator, clusterId) {
      const nodes = member(simulator, clusterId);
      simulator.kubernetes(clusterId).addPod({ node: nodeOf(simulator, nodes), terminationSeconds: "never" });
      return [{ kind: "remove", clusterId, nodes, drain: { timeoutMinutes: 1 }, ...CONSENT }];
    },
  },
  {
    workflow: "move",
    ends: "failed",
    through: ["ReturnToOldPool"],
    requests(simulator, clusterId) {
      const to = { readyWhen: { allocatable: { "nvidia.com/gpu": 1 } }, timeoutMinutes: 1 };
      return [{ kind: "move", clusterId, nodes: member(simulator, clusterId), to, ...CONSENT }];
    },
  },
  {
    workflow: "scale",
    ends: "failed",
    through: ["BuyNodes", "RemoveNodes", "DetachNodes"],
    requests(simulator, clusterId) {
      simulator.pool(clusterId, "workers").boughtBehaviour = "init-fails";
      return [{ kind: "scale", clusterId, nodePoolId: "workers", size: 1 }];
    },
  },
  {
    // EMR cannot undo a scale. This one goes round the Catch, and then ends without its node.
    workflow: "scaleGroup",
    ends: "failed",
    through: ["ResizeGroup", "HandleError", "CheckGroup"],
    fault: busyOnce("resizeGroup"),
    errors: ["Busy caught"],
    expected: { error: "shortfall", targets: [["refused", "shortfall"]], groupScales: [1] },
    requests(simulator, cluster) {
      taskGroupOf(simulator, cluster).supply = 0;
      return [{ kind: "scale", clusterId: `emr-${cluster}`, nodePoolId: "task", by: 1 }];
    },
  },
  {
    workflow: "apply",
    ends: "failed",
    through: ["ChangeNodes", "Compensate"],
    requests: (simulator, cluster) => [
      applyNodes(cluster, simulator.addInstances({ cluster, count: 1, behaviour: "init-fails" })),
    ],
  },
  {
    workflow: "destroy",
    ends: "failed",
    through: ["ChangeNodes", "HandleError", "DrainNodes", "RestoreNodes"],
    fault: busyOnce("changeNodes"),
    errors: ["Busy caught"],
    expected: { machines: [{ pool: "system" }, { exists: true, pool: "workers", diskWipes: 1, isCordoned: false }] },
    *requests(simulator, cluster) {
      const ids = simulator.addInstances({ cluster, count: 1 });
      yield applyNodes(cluster, ids);
      simulator.kubernetes(cluster).addPod({ node: nodeOf(simulator, ids), terminationSeconds: "never" });
      yield { kind: "destroy", stack: cluster, drain: { timeoutMinutes: 1 }, ...CONSENT };
    },
  },
];

const ANNOUNCEMENTS: Omit<Path, "workflow" | "walk">[] = [
  {
    name: "success",
    through: ["DeliverEvent"],
    expected: { execution: "succeeded", retries: 0, catches: 0, isHeard: true, isOwed: false },
  },
  {
    name: "retry",
    fault: throttle("deliverEvent", 2),
    through: ["DeliverEvent"],
    expected: { execution: "succeeded", retries: 2, catches: 0, isHeard: true, isOwed: false },
  },
  {
    name: "compensation",
    fault: throttle("deliverEvent", Infinity),
    through: ["DeliverEvent", "DropEvent", "NotDelivered"],
    expected: { execution: "failed", retries: 14, catches: 1, isHeard: false, isOwed: false, status: "succeeded" },
  },
];

const ANSWER = { text: expect.stringContaining("workers") };
const APOLOGY = { text: expect.stringMatching(`could not finish[^]*${NOT_YET}`), visibleTo: "UADMIN" };

const COMMANDS: Omit<Path, "workflow" | "walk">[] = [
  {
    name: "success",
    through: ["AnswerCommand", "SendReply", "Said"],
    expected: { execution: "succeeded", retries: 0, catches: 0, messages: [ANSWER], isClosed: true },
  },
  {
    name: "retry",
    fault: throttleEachOnce,
    through: ["AnswerCommand", "SendReply", "Said"],
    expected: { execution: "succeeded", retries: 2, catches: 0, messages: [ANSWER], isClosed: true },
  },
  {
    name: "compensation",
    fault: throttle("answerCommand", Infinity),
    through: ["AnswerCommand", "AbandonCommand", "SendReply", "Said"],
    expected: { execution: "succeeded", retries: 8, catches: 1, messages: [APOLOGY], isClosed: true },
  },
];

function pathOf({ requests, ends, expected, ...path }: OperationPath) {
  const end =
    ends === "succeeded"
      ? { execution: "succeeded", lastState: "Succeeded" }
      : { execution: "failed", lastState: "DidNotSucceed" };
  return { ...path, walk: operate(requests), expected: { status: ends, ...end, ...expected } };
}

const announceConfigure = announceEnd((simulator, clusterId) => ({
  kind: "configure",
  clusterId,
  nodes: member(simulator, clusterId),
  kubernetesConfig: { cordon: true },
}));

const ALL: Path[] = [
  ...SUCCESSES.map((path) => pathOf({ ...path, ends: "succeeded" })).flatMap((path): Path[] => [
    { ...path, name: "success" },
    { ...path, name: "retry", fault: throttleEachOnce, errors: ["Throttled retried"] },
  ]),
  ...COMPENSATIONS.map((path): Path => ({ ...pathOf(path), name: "compensation" })),
  ...ANNOUNCEMENTS.map((path): Path => ({ ...path, workflow: "announce", walk: announceConfigure })),
  ...COMMANDS.map((path): Path => ({ ...path, workflow: "chat", walk: sayInChat })),
];

export const PATHS = ALL.map((path) => ({ ...path, cluster: `${path.workflow}-${path.name}`.toLowerCase() }));
