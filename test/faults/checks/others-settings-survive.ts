import type { KubernetesNode } from "../../../simulator/kubernetes/objects.ts";
import { FOREIGN } from "../injectors/upheavals.ts";
import type { Trial } from "../trial.ts";
import { actsOf, hasForeignCordon, requestOf } from "./evidence.ts";

function foreignSettings({ metadata, spec }: KubernetesNode) {
  const labels = Object.keys(metadata.labels).map((key) => `label ${key}`);
  const taints = (spec.taints ?? []).map(({ key }) => `taint ${key}`);
  return [...labels, ...taints].filter((setting) => setting.includes(FOREIGN));
}

export function* othersSettingsSurvive(trial: Trial) {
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
