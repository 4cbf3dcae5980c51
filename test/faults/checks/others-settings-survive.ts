import type { KubernetesNode } from "../../../simulator/kubernetes/objects.ts";
import { FOREIGN } from "../injectors/upheavals.ts";
import type { Trial } from "../trial.ts";
import {
  actsOf,
  attachBy,
  carrierOf,
  hasForeignCordon,
  hasPermanentCordon,
  nodeBeforeMove,
  requestOf,
} from "./evidence.ts";

function foreignSettings({ metadata, spec }: KubernetesNode) {
  const labels = Object.keys(metadata.labels).map((key) => `label ${key}`);
  const taints = (spec.taints ?? []).map(({ key }) => `taint ${key}`);
  return [...labels, ...taints].filter((setting) => setting.includes(FOREIGN));
}

/** What is set while the detach is on its way may be lost. What the Node had as its drain began may not. */
function dueAfterMove(trial: Trial, operationId: string | undefined, machineId: string) {
  const last = nodeBeforeMove(trial, operationId, machineId);
  if (!last) return undefined;
  const move = carrierOf(trial, operationId);
  const drainBegins = actsOf(trial, "patch").find(
    (act) => act.machineId === machineId && act.operationId !== move && carrierOf(trial, act.operationId) === move,
  );
  const sights = [drainBegins?.before, trial.witness.starts.get(move ?? "")?.world.get(machineId)];
  const node = sights.find((sight) => sight?.node?.metadata.uid === last.metadata.uid)?.node;
  return node && { settings: foreignSettings(node), isCordoned: hasPermanentCordon(node) && hasPermanentCordon(last) };
}

/** A machine's new Node is judged whenever a move's join opens it, or says that it is done. */
function* lostInMoves(trial: Trial) {
  const openings = actsOf(trial, "patch").filter(({ after }) => after.node && !after.node.spec.unschedulable);
  const arrivals = trial.witness.reports.filter(({ outcome }) => outcome === "succeeded");
  for (const moment of [...openings, ...arrivals]) {
    const { operationId, machineId } = moment;
    const { node } = "after" in moment ? moment.after : moment.sight;
    const request = requestOf(trial, operationId);
    if (!node || request?.kind !== "join" || !attachBy(trial, operationId, machineId)) continue;
    const due = dueAfterMove(trial, operationId, machineId);
    const kept = foreignSettings(node);
    for (const setting of due?.settings ?? [])
      if (!kept.includes(setting)) yield `${operationId} brought ${machineId} back without the ${setting}`;
    if (due?.isCordoned && !node.spec.unschedulable && request.kubernetesConfig.cordon !== false)
      yield `${operationId} brought ${machineId} back without its cordon`;
  }
}

/** What a Node had when its roll closed it is there when that roll calls it done, even if it is a new Node. */
function* lostInRolls(trial: Trial) {
  for (const { operationId, machineId, outcome, sight } of trial.witness.reports) {
    if (outcome !== "succeeded" || requestOf(trial, operationId)?.kind !== "roll" || !sight.node) continue;
    const old = actsOf(trial, "patch").find((act) => act.operationId === operationId && act.machineId === machineId)
      ?.before.node;
    const kept = foreignSettings(sight.node);
    for (const setting of old ? foreignSettings(old) : [])
      if (!kept.includes(setting)) yield `${operationId} brought ${machineId} back without the ${setting}`;
    if (hasPermanentCordon(old) && !sight.node.spec.unschedulable)
      yield `${operationId} brought ${machineId} back without its cordon`;
  }
}

/** A cloud may drop a machine's tags as it installs it. */
function* lostTags(trial: Trial) {
  for (const { what, operationId, machineId, before } of actsOf(trial, "attach", "reimage")) {
    const { exists, isEligible } = trial.witness.see(machineId);
    if (before.isEligible && exists && !isEligible) yield `${machineId} lost its tags in the ${what} by ${operationId}`;
  }
}

export function* othersSettingsSurvive(trial: Trial) {
  yield* lostTags(trial);
  yield* lostInRolls(trial);
  yield* lostInMoves(trial);
  const liftedOnRequest = new Set<string>();
  for (const { operationId, machineId, before, after, order } of actsOf(trial, "patch")) {
    if (!before.node || !after.node) continue;
    const kept = foreignSettings(after.node);
    for (const setting of foreignSettings(before.node))
      if (!kept.includes(setting)) yield `${operationId} took the ${setting} off ${machineId}`;

    const { uid } = before.node.metadata;
    const isLifted = before.node.spec.unschedulable && !after.node.spec.unschedulable;
    if (!isLifted || !hasForeignCordon(trial, before.node, order) || liftedOnRequest.has(uid)) continue;
    const request = requestOf(trial, operationId);
    if (request?.kind === "configure" && request.kubernetesConfig.cordon === false) liftedOnRequest.add(uid);
    else yield `${operationId} lifted somebody else's cordon from ${machineId}`;
  }
}
