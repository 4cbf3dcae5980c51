import type { Failure } from "../../core/errors.ts";
import { labelOf } from "../../core/labels.ts";
import { isHeld } from "../../core/node-change.ts";
import { podName, staysWithNode } from "../../core/pods.ts";
import type { KubeNode, Pod } from "../../core/ports/kubernetes.ts";
import type { EvictionOptions } from "../../core/requests/shared.ts";
import { someOf } from "../../core/views/phrases.ts";

// The annotations by which people tell autoscalers to leave a node alone.

/** Any of these, with any value but `false`, keeps a node out of every scale-in. */
const NODE_MARKS = [
  "muster/keep",
  "cluster-autoscaler.kubernetes.io/scale-down-disabled",
  "karpenter.sh/do-not-disrupt",
];
const DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt";
const SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict";

function annotationOf({ annotations }: KubeNode | Pod, key: string): string | undefined {
  return labelOf(annotations, key)?.trim().toLowerCase();
}

function podMarkOf(pod: Pod): string | undefined {
  if ((annotationOf(pod, DO_NOT_DISRUPT) ?? "false") !== "false") return DO_NOT_DISRUPT;
  return annotationOf(pod, SAFE_TO_EVICT) === "false" ? `${SAFE_TO_EVICT}: "false"` : undefined;
}

/** Why no scale-in may take the node, if somebody has marked it, or a pod that is running on it. */
export function checkMarks(node: KubeNode, pods: Pod[]): Failure | undefined {
  const key = NODE_MARKS.find((each) => (annotationOf(node, each) ?? "false") !== "false");
  if (key) return { code: "kept-by-annotation", message: `Its Node is annotated ${key}.` };
  const pod = pods.find((each) => !each.isFinished && !each.isTerminating && podMarkOf(each));
  return pod && { code: "pod-marked", message: `The pod ${podName(pod)} is annotated ${podMarkOf(pod)}.` };
}

/** Not `force`, which would also override disruption budgets. */
export const ALLOW_LAST_NODE = "An admin can go on with drain.allowLastNode (--allow-last-node).";

export const LAST_NODE: Failure = {
  code: "last-ready-node",
  message: `It is the cluster's last Ready node. ${ALLOW_LAST_NODE}`,
};

/** Whether a Node would keep the cluster going. One under a hold is on its way in or out. */
export function canSurvive(node: KubeNode | undefined): boolean {
  return node?.isReady === true && !isHeld(node);
}

export function podsToEvict(pods: Pod[]): Pod[] {
  return pods.filter((pod) => !staysWithNode(pod));
}

/** As with `kubectl drain`, what an eviction would lose for good takes a flag of its own. `force` is no substitute. */
export function checkPods(pods: Pod[], { deleteUnmanaged, deleteEmptyDirData }: EvictionOptions): Failure | undefined {
  const staying = pods.filter((pod) => !pod.isTerminating);
  const unmanaged = deleteUnmanaged ? [] : staying.filter((pod) => !pod.controller).map(podName);
  const withData = deleteEmptyDirData ? [] : staying.filter((pod) => pod.hasEmptyDir).map(podName);
  const reasons = [
    unmanaged.length > 0 &&
      `No controller would bring back ${someOf(unmanaged)}. Allow it with drain.deleteUnmanaged (--delete-unmanaged).`,
    withData.length > 0 &&
      `The emptyDir data of ${someOf(withData)} would be lost. Allow it with drain.deleteEmptyDirData (--delete-empty-dir-data).`,
  ].filter((reason) => reason !== false);
  if (reasons.length === 0) return undefined;
  return { code: unmanaged.length > 0 ? "unmanaged-pods" : "empty-dir-data", message: reasons.join(" ") };
}
