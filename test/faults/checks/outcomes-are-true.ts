import { QUEUE_TAINT, withoutQueueTaints } from "../../../lib/core/node-change.ts";
import { isSuccess } from "../../../lib/core/views/operation.ts";
import type { JoinRequest } from "../../../lib/kinds/join/definition.ts";
import type { SyncRequest } from "../../../lib/kinds/sync/definition.ts";
import { isReady, type KubernetesNode } from "../../../simulator/kubernetes/objects.ts";
import { isHeld } from "../../../simulator/model/node-watch.ts";
import type { Trial } from "../trial.ts";
import type { Act, Report, Sight } from "../witness.ts";
import {
  carrierOf,
  carries,
  hasForeignCordon,
  hasPermanentCordon,
  lastReport,
  lineOf,
  nodeBeforeMove,
  requestOf,
} from "./evidence.ts";
import { untrueSizes } from "./sizes.ts";
import { unrolled } from "./upkeep.ts";

type Destination = Pick<JoinRequest, "clusterId" | "nodePoolId" | "kubernetesConfig">;

/** What the operation and its children had done to the machine by the time of the report. */
function actsBehind(trial: Trial, { operationId, machineId, order }: Report) {
  return trial.witness.acts.filter(
    (act) => act.machineId === machineId && act.order < order && lineOf(trial, act.operationId).includes(operationId),
  );
}

/** The label and the taint that the workload sets. */
function settingsOf(node: KubernetesNode | undefined) {
  return JSON.stringify([node?.metadata.labels.team, node?.spec.taints?.find(({ key }) => key === "gpu")?.value]);
}

function* inService(trial: Trial, report: Report, { clusterId, nodePoolId, kubernetesConfig }: Destination) {
  const { member, node } = report.sight;
  if (report.sight.clusterId !== clusterId) yield `it is in the cluster ${report.sight.clusterId}`;
  const isInPool = nodePoolId ? [member?.pool, member?.poolId].includes(nodePoolId) : member?.isInDefaultPool;
  if (!isInPool || member?.phase !== "running") yield `it is ${member?.phase} in the pool ${member?.pool}`;
  if (!node || !isReady(node)) return yield "it has no Ready Node";
  if (!carries(node, kubernetesConfig)) yield "its labels or taints are missing";
  const isNew = actsBehind(trial, report).some(({ what }) => what === "attach");
  const isCordoned = node.spec.unschedulable === true;
  if (kubernetesConfig.cordon && !isCordoned) yield "it is not cordoned";
  // A re-image opens the node itself, once it has verified it.
  const isRolled = requestOf(trial, carrierOf(trial, report.operationId))?.kind === "roll";
  const isCarried = isRolled || hasPermanentCordon(nodeBeforeMove(trial, report.operationId, report.machineId));
  if (isNew && isCordoned && !kubernetesConfig.cordon && !isCarried && !hasForeignCordon(trial, node, report.order))
    yield "it is still cordoned";
}

function* outOfPool({ handedOver }: Trial, { machineId, sight: { exists, member, node } }: Report) {
  if (!exists && handedOver.has(machineId)) yield "the machine is gone";
  if (member) yield `it is ${member.phase} in the pool ${member.pool}`;
  else if (node) yield "its Node is still there";
}

/** A sync answers for a listed machine's pool, labels and taints. Whether it serves is judged in the child that joins it. */
function* inSync(trial: Trial, report: Report, { machines = [] }: SyncRequest) {
  const listed = machines.find(({ id }) => id === report.machineId);
  const { member, node } = report.sight;
  if (!listed) return yield* outOfPool(trial, report);
  if (listed.pool && member?.pool !== listed.pool) yield `it is in the pool ${member?.pool}`;
  if (!node || !carries(node, listed)) yield "its labels or taints are missing";
}

function* asItWas(trial: Trial, report: Report) {
  const acts = actsBehind(trial, report);
  const before = acts[0]?.before;
  const { member, node } = report.sight;
  if (!before) return;
  if (!before.member) return yield* outOfPool(trial, report);
  if (member?.poolId !== before.member.poolId || member.phase === "deleting") return yield "it is not back in its pool";
  if (settingsOf(node) !== settingsOf(before.node)) yield `it has ${settingsOf(node)}, not ${settingsOf(before.node)}`;
  // A machine that was reinstalled has a new Node, on which nobody's earlier cordon is.
  const isSameNode = node !== undefined && node.metadata.uid === before.node?.metadata.uid;
  if (isSameNode && node.spec.unschedulable !== before.node?.spec.unschedulable) {
    if (!(node.spec.unschedulable && hasForeignCordon(trial, node, report.order))) yield "its cordon is not as it was";
  }
}

function hasQueueTaint(node: KubernetesNode | undefined) {
  return node?.spec.taints?.some(({ key }) => key === QUEUE_TAINT) ?? false;
}

function isQueueTainting({ what, before, after }: Act) {
  const rest = ({ node }: Sight) =>
    JSON.stringify([node?.metadata.labels, node?.spec.unschedulable, withoutQueueTaints(node?.spec.taints ?? [])]);
  return what === "patch" && rest(before) === rest(after);
}

/** A join of a host that an earlier one kept half-way gives it its pool's labels, as a cloud would by itself. */
function isProvidersWork(trial: Trial, { what, operationId, machineId, before, after }: Act) {
  const isHostsJoin = trial.simulator.hosts.find(machineId) && requestOf(trial, operationId)?.kind === "join";
  const staysClosed = [before, after].every(({ node }) => node && isHeld(node));
  return what === "patch" && isHostsJoin && staysClosed && settingsOf(before.node) === settingsOf(after.node);
}

function* untruths(trial: Trial, report: Report) {
  const { outcome, sight, leftovers } = report;
  const request = requestOf(trial, report.operationId);
  // A node that is next in line gets a taint. That is no change once it has been taken off again.
  const act = actsBehind(trial, report)
    .filter((each) => !isProvidersWork(trial, each))
    .find((each) => hasQueueTaint(sight.node) || !isQueueTainting(each));
  if (outcome === "needs-attention" && !leftovers?.[0]?.command) yield "no leftover says what to do";
  if ((outcome === "refused" || outcome === "unchanged") && act) yield `it had its ${act.what}`;
  if (outcome === "missing" && sight.exists) yield "the machine exists";
  if (outcome === "rolled-back") yield* asItWas(trial, report);
  if (!isSuccess(outcome)) return;
  if (request?.kind === "scale") {
    const hasLeft = actsBehind(trial, report).some(({ what }) => what === "detach");
    yield* hasLeft ? outOfPool(trial, report) : inService(trial, report, request);
  }
  if (request?.kind === "join") yield* inService(trial, report, request);
  if (request?.kind === "move")
    yield* inService(trial, report, { ...request.to, clusterId: request.to.clusterId ?? request.clusterId });
  if (outcome === "succeeded") yield* unrolled(trial, report);
  if (request?.kind === "drain" && !(hasPermanentCordon(sight.node) && sight.pods.length === 0))
    yield "it is not drained";
  if (request?.kind === "sync") yield* inSync(trial, report, request);
  if (request?.kind === "remove") yield* outOfPool(trial, report);
  if (request?.kind === "configure" && !(sight.node && carries(sight.node, request.kubernetesConfig)))
    yield "its labels or taints are missing";
}

/** A shrink may leave a member in service, but only if another has left in its place. */
function hasSpoiltTarget(trial: Trial, id: string) {
  const { witness } = trial;
  const request = requestOf(trial, id);
  const reports = [...trial.simulator.model.machines.keys()].flatMap((machine) => lastReport(trial, id, machine) ?? []);
  const spoilt = reports.filter(({ outcome, machineId }) => !isSuccess(outcome) && trial.handedOver.has(machineId));
  if (request?.kind !== "scale" || spoilt.length === 0) return spoilt.length > 0;

  const hasStayed = ({ outcome, machineId, sight: { member } }: Report) =>
    (outcome === "rolled-back" || outcome === "refused") &&
    (member?.phase === "running" || trial.vanished.has(machineId)) &&
    !witness.acts.some(
      (act) =>
        act.machineId === machineId &&
        ["attach", "detach"].includes(act.what) &&
        lineOf(trial, act.operationId).includes(id),
    );
  const left = reports.filter(({ outcome, sight }) => outcome === "succeeded" && !sight.member).length;
  // A `size` is checked against the pool itself, which a vanished machine may have brought there.
  return !spoilt.every(hasStayed) || (request.by !== undefined && left !== -request.by);
}

/** Once everything has ended and been cleaned up, a machine is in service or free, or Muster has said that it is not. */
function* unreported(trial: Trial) {
  const { witness } = trial;
  for (const machineId of trial.handedOver) {
    const { member, node } = witness.see(machineId);
    const isHeld =
      node?.metadata.annotations?.["muster/hold"] !== undefined ||
      node?.spec.taints?.some(({ key }) => key === "muster/hold");
    const hasFiles = (trial.simulator.hosts.find(machineId)?.files.size ?? 0) > 0;
    const isHalfWay = member ? member.phase !== "running" || isHeld : node !== undefined || hasFiles;
    const isAdmitted = witness.reports.some((report) => report.machineId === machineId && report.outcome === "kept");
    if (isHalfWay && !isAdmitted && !trial.vanished.has(machineId)) yield `${machineId} is left half-way, unreported`;
    for (const clusterId of witness.strayNodesOf(machineId)) yield `${machineId} has left its Node in ${clusterId}`;
  }
  for (const { id, status } of witness.operations.values()) {
    if (status === "needs-attention") yield `the cleanup command did not clear ${id}`;
    if (status === "succeeded" && hasSpoiltTarget(trial, id)) yield `${id} succeeded, but a target did not`;
  }
}

export function* outcomesAreTrue(trial: Trial) {
  for (const report of trial.witness.reports) {
    // A stack's targets are resources, whose machines are judged in its children. EMR's are judged by their number.
    if (!trial.simulator.model.machines.has(report.machineId)) continue;
    // A join that fails on a bought node hands it back, held, to its scale, whose word on it is the one that counts.
    const isAdoption = requestOf(trial, report.operationId)?.kind === "join" && !trial.handedOver.has(report.machineId);
    if (isAdoption && !isSuccess(report.outcome)) continue;
    // A machine can vanish between Muster's last look and its word.
    if (trial.vanished.has(report.machineId) && !report.sight.exists) continue;
    for (const untruth of untruths(trial, report))
      yield `${report.operationId} called ${report.machineId} ${report.outcome}, but ${untruth}`;
  }
  yield* unreported(trial);
  yield* untrueSizes(trial);
}
