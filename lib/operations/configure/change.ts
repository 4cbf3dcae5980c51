import { ANNOTATIONS } from "../../core/annotations.ts";
import { releasePatch } from "../../core/hold.ts";
import { changePatch, isInPlace, type NodeChange } from "../../core/node-change.ts";
import type { KubeNode, NodePatch } from "../../core/ports/kubernetes.ts";
import type { ConfigureRequest } from "../../core/requests/configure.ts";

export function changeOf({ kubernetesConfig, removeLabels, removeTaints }: ConfigureRequest): NodeChange {
  return { ...kubernetesConfig, removeLabels, removeTaints };
}

/** An uncordon that is asked for outright lifts anybody's cordon. A change that is silent about it lifts none. */
function cordonPatch(node: KubeNode, cordon: boolean | undefined): NodePatch | undefined {
  if (cordon === undefined) return undefined;
  const uncordon = { isCordoned: false, annotations: { [ANNOTATIONS.hold]: null, [ANNOTATIONS.cordon]: null } };
  return !cordon && node.isCordoned ? uncordon : releasePatch(node, cordon);
}

/** The whole change in one patch, so that a node never opens without its taints. Nothing, if the Node is as asked. */
export function configurePatch(node: KubeNode, change: NodeChange, operationId: string): NodePatch | undefined {
  const cordon = cordonPatch(node, change.cordon);
  if (!cordon && isInPlace(node, change)) return undefined;
  const settings = changePatch(node, change, operationId);
  return { ...settings, ...cordon, annotations: { ...settings.annotations, ...cordon?.annotations } };
}
