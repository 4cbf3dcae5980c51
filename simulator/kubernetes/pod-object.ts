import { timestamp } from "../http.ts";
import type { ControlPlane } from "./control-plane.ts";
import type { Pod } from "./objects.ts";
import type { PodSpec } from "./specs.ts";

const API_VERSIONS: Record<string, string> = { Node: "v1", Job: "batch/v1" };

/** A pod as it is before it has a node. */
export function newPod(plane: ControlPlane, name: string, ownerName: string, spec: PodSpec): Pod {
  const { namespace, labels, owner, nodeSelector, tolerations } = spec;
  const kind = owner === "mirror" ? "Node" : owner;
  const apiVersion = API_VERSIONS[kind] ?? "apps/v1";
  return {
    metadata: {
      name,
      namespace,
      uid: plane.random.uuid("pod"),
      resourceVersion: plane.nextVersion(),
      creationTimestamp: timestamp(plane.agenda.now),
      labels,
      ...(owner === "mirror" && { annotations: { "kubernetes.io/config.mirror": "static" } }),
      ...(spec.terminationSeconds === "never" && { finalizers: ["example.com/hold"] }),
      ...(owner !== "none" && {
        ownerReferences: [{ apiVersion, kind, name: ownerName, uid: `${kind}-${ownerName}`, controller: true }],
      }),
    },
    spec: {
      containers: [{ name: "main", image: "example.com/app" }],
      nodeSelector,
      tolerations,
      ...(spec.emptyDir && { volumes: [{ name: "scratch", emptyDir: {} }] }),
    },
    status: { phase: "Pending" },
  };
}
