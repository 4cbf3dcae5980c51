import type { Right } from "./ports/kubernetes.ts";

/** The least that Muster needs in a cluster: to label, hold, drain and delete nodes. */
export const JOIN_RIGHTS: Right[] = [
  { verb: "get", resource: "nodes" },
  { verb: "list", resource: "nodes" },
  { verb: "patch", resource: "nodes" },
  { verb: "delete", resource: "nodes" },
  { verb: "list", resource: "pods" },
  { verb: "create", resource: "pods/eviction" },
];

/** What a forced drain needs besides, to go past a disruption budget. */
export const FORCE_RIGHTS: Right[] = [{ verb: "delete", resource: "pods" }];

function ruleFor(resource: Right["resource"]): Record<"apiGroups" | "resources" | "verbs", string[]> {
  const rights = [...JOIN_RIGHTS, ...FORCE_RIGHTS].filter((right) => right.resource === resource);
  return { apiGroups: [""], resources: [resource], verbs: rights.map(({ verb }) => verb) };
}

/** Grants all of those, and no more. */
export const KUBERNETES_ROLE = {
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRole",
  metadata: { name: "muster" },
  rules: [...new Set([...JOIN_RIGHTS, ...FORCE_RIGHTS].map(({ resource }) => resource))].map(ruleFor),
};
