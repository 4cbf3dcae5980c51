import { inParallel } from "../../../lib/core/batches.ts";
import { podName } from "../../../lib/core/pods.ts";
import type { Pod } from "../../../lib/core/ports/kubernetes.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import { someOf } from "../../../lib/core/views/phrases.ts";
import { checkPods, podsToEvict } from "../../../lib/operations/remove/drain-rules.ts";
import { startLeaving } from "../support/detach.ts";
import { withPods } from "../support/pod-report.ts";
import { startRestoring } from "../support/restore.ts";
import type { Run } from "../support/run.ts";

/** Returns what is in the pod's way, if anything is. */
async function dislodge({ kubernetes }: Run, { isForced }: Target, pod: Pod): Promise<string | undefined> {
  if (pod.isTerminating) return undefined;
  const eviction = await kubernetes.evict(pod);
  if (eviction.result === "leaving") return undefined;
  if (!isForced) return `${podName(pod)} (${eviction.reason})`;
  await kubernetes.deletePod(pod);
  return undefined;
}

/** One round of a drain. The list is always fresh: evicting a pod that has been replaced would still spend its budget. */
export async function drainNode(run: Run, target: Target, nodeName: string): Promise<Target> {
  const pods = podsToEvict(await run.kubernetes.listPods(nodeName));
  if (pods.length === 0) return startLeaving(run, target, { canDetach: true });
  const refusal = checkPods(pods, run.request("remove").drain);
  if (refusal) return startRestoring(run, target, refusal);

  await run.confirm(target);
  const obstacles = await inParallel(pods, (pod) => dislodge(run, target, pod));
  const blocked = obstacles.filter((obstacle) => obstacle !== undefined);
  const going = pods.filter((_pod, index) => obstacles[index] === undefined).map(podName);
  const waitingOn =
    blocked.length > 0 ? `a disruption budget to allow evicting ${someOf(blocked)}` : `${someOf(going)} to terminate`;
  return run.ledger.note(target, { waitingOn, evicted: withPods(target.evicted, going) });
}
