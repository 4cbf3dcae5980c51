import { groupBy } from "./batches.ts";
import type { Permission } from "./ports/kubernetes.ts";

/** The least that Muster needs in a cluster: to label, hold, drain and delete nodes. */
export const JOIN_PERMISSIONS: Permission[] = [
  { verb: "get", resource: "nodes" },
  { verb: "list", resource: "nodes" },
  { verb: "patch", resource: "nodes" },
  { verb: "delete", resource: "nodes" },
  { verb: "list", resource: "pods" },
  { verb: "create", resource: "pods/eviction" },
];

/** What a forced drain needs besides, to go past a disruption budget. */
export const FORCE_PERMISSIONS: Permission[] = [{ verb: "delete", resource: "pods" }];

/** Needed where a pod on a node that is to leave has a claim: to tell whether its data is on that node. */
export const VOLUME_PERMISSIONS: Permission[] = [{ verb: "list", resource: "persistentvolumes" }];

/** Needed where Muster chooses the nodes that leave: to pass over those whose pods could not be evicted. */
export const BUDGET_PERMISSIONS: Permission[] = [{ verb: "list", resource: "poddisruptionbudgets", group: "policy" }];

export const ROLE_PERMISSIONS: Permission[] = [
  ...JOIN_PERMISSIONS,
  ...FORCE_PERMISSIONS,
  ...VOLUME_PERMISSIONS,
  ...BUDGET_PERMISSIONS,
];

function ruleFor(resource: Permission["resource"]): Record<"apiGroups" | "resources" | "verbs", string[]> {
  const permissions = ROLE_PERMISSIONS.filter((permission) => permission.resource === resource);
  return {
    apiGroups: [permissions[0]?.group ?? ""],
    resources: [resource],
    verbs: permissions.map(({ verb }) => verb),
  };
}

/** Grants all of those, and no more. */
export const KUBERNETES_ROLE = {
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRole",
  metadata: { name: "muster" },
  rules: [...new Set(ROLE_PERMISSIONS.map(({ resource }) => resource))].map(ruleFor),
};

/** A Role for each namespace in which these permissions are needed. */
export function namespaceRoles(permissions: readonly Permission[]): Record<string, unknown>[] {
  return [...groupBy(permissions, ({ namespace }) => namespace)].map(([namespace, needed]) => ({
    ...KUBERNETES_ROLE,
    kind: "Role",
    metadata: { name: "muster", namespace },
    rules: needed.map(({ verb, resource, name }) => ({
      apiGroups: [""],
      resources: [resource],
      ...(name && { resourceNames: [name] }),
      verbs: [verb],
    })),
  }));
}

/** Grants each role to the user `muster`. A cloud has its own users and its own page for this. */
export function roleBindings(permissions: readonly Permission[]): Record<string, unknown>[] {
  const apiGroup = "rbac.authorization.k8s.io";
  return [KUBERNETES_ROLE, ...namespaceRoles(permissions)].map(({ apiVersion, kind, metadata }) => ({
    apiVersion,
    kind: `${kind}Binding`,
    metadata,
    roleRef: { apiGroup, kind, name: KUBERNETES_ROLE.metadata.name },
    subjects: [{ apiGroup, kind: "User", name: "muster" }],
  }));
}

export function describePermissions(permissions: readonly Permission[]): string {
  return permissions
    .map(({ verb, resource, name, namespace }) =>
      [verb, resource, name, namespace && `in ${namespace}`].filter(Boolean).join(" "),
    )
    .join(", ");
}
