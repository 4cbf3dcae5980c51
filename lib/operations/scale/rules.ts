import type { ScaleRequest } from "../../core/requests/scale.ts";
import { requireCluster } from "../clusters.ts";
import type { KindRules } from "../kind-rules.ts";
import { selectGroup } from "../node-groups/select.ts";
import { selectPool } from "./select.ts";

export const scaleRules: KindRules<ScaleRequest> = {
  workflow: "scale",
  clusters: ({ clusterId }) => ({ clusterId }),
  forAdmins({ initializeScript, drain }) {
    if (drain.force) return "Forcing a drain";
    return initializeScript === undefined ? undefined : "Running a script";
  },
  named: () => [],
  narrow: (request) => request,

  async select(deps, request) {
    const cluster = await requireCluster(deps, request.clusterId);
    return cluster.type === "emr" ? selectGroup(deps, cluster, request) : selectPool(deps, cluster, request);
  },
};
