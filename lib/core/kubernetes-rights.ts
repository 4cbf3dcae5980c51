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
