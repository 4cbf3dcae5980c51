import type { KubeTaint, Pod, Toleration } from "./ports/kubernetes.ts";

export function podName({ namespace, name }: Pod): string {
  return `${namespace}/${name}`;
}

/** Pods that belong to the node itself, or are over. Evicting them achieves nothing. */
export function staysWithNode(pod: Pod): boolean {
  return pod.controller?.kind === "DaemonSet" || pod.isMirror || pod.isFinished;
}

function matches({ key, operator, value = "", effect }: Toleration, taint: KubeTaint): boolean {
  const coversValue = operator === "Exists" || value === taint.value;
  return (!effect || effect === taint.effect) && (!key || key === taint.key) && coversValue;
}

export function tolerates(pod: Pod, taint: KubeTaint): boolean {
  return taint.effect === "PreferNoSchedule" || pod.tolerations.some((toleration) => matches(toleration, taint));
}

/** The pods that these taints drive off a node, at once or when their toleration runs out. No budget protects them. */
export function drivenOffBy(taints: KubeTaint[], pods: Pod[]): Pod[] {
  const outlasts = (pod: Pod, taint: KubeTaint): boolean =>
    pod.tolerations.some((toleration) => matches(toleration, taint) && toleration.tolerationSeconds === undefined);
  const evicting = taints.filter(({ effect }) => effect === "NoExecute");
  return pods.filter((pod) => !pod.isFinished && !pod.isMirror && evicting.some((taint) => !outlasts(pod, taint)));
}
