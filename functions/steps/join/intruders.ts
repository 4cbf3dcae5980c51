import { podName, staysWithNode, tolerates } from "../../../lib/core/pods.ts";
import type { KubeNode } from "../../../lib/core/ports/kubernetes.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import type { Run } from "../support/run.ts";

export const MAX_PODS_REPORTED = 50;

/** Evicts pods that were scheduled between a Node's registering and Muster's cordon, and that its taints would bar. */
export async function evictIntruders(run: Run, target: Target, node: KubeNode): Promise<void> {
  const { kubernetes, ledger } = run;
  const { taints } = run.request("join").kubernetesConfig;
  if (taints.length === 0) return;
  const pods = await kubernetes.listPods(node.name);
  for (const pod of pods.filter((each) => !staysWithNode(each) && !taints.every((taint) => tolerates(each, taint)))) {
    const eviction = await kubernetes.evict(pod);
    const { evicted = [], warnings = [] } = ledger.current(target);
    const adding = (list: string[], entry: string): string[] =>
      [...new Set([...list, entry])].slice(0, MAX_PODS_REPORTED);
    await ledger.note(
      target,
      eviction.result === "leaving"
        ? { evicted: adding(evicted, podName(pod)) }
        : {
            warnings: adding(
              warnings,
              `${podName(pod)} slipped on before the hold and is still there: ${eviction.reason}`,
            ),
          },
    );
  }
}
