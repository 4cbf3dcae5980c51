import { setTimeout as sleep } from "node:timers/promises";
import type { ControlPlane } from "./control-plane.ts";

/** On a pod, the phase that it is to reach in place of Running. */
export const PHASE_ANNOTATION = "test/phase";

/** Plays every node's kubelet: starts the pods that are bound, and ends the deleted ones. Returns what stops it. */
export function playKubelet(plane: ControlPlane) {
  let isStopped = false;

  async function tendPods() {
    const { items } = await plane.admin("GET", "/api/v1/pods?fieldSelector=spec.nodeName!%3D");
    for (const { metadata, status } of items) {
      const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
      const phase = metadata.annotations?.[PHASE_ANNOTATION] ?? "Running";
      if (metadata.deletionTimestamp) {
        await plane.admin("DELETE", path, { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } });
      } else if (status.phase !== phase) {
        const conditions = [{ type: "Ready", status: phase === "Running" ? "True" : "False" }];
        await plane.admin("PATCH", `${path}/status`, { status: { phase, conditions } });
      }
    }
  }

  const loop = (async () => {
    while (!isStopped) {
      // A pod can go between the list and the write; the next round sees what is there then.
      await tendPods().catch(() => {});
      await sleep(150);
    }
  })();

  return () => {
    isStopped = true;
    return loop;
  };
}
