import type { ScaleRequest } from "../../core/requests/scale.ts";
import { requireCluster } from "../clusters.ts";
import type { KindRules } from "../kind-rules.ts";
import { isPlace, sizesAround } from "./places.ts";
import { selectGroup } from "./select.ts";

/** The rules of a scale, for a Kubernetes pool and an EMR node group alike. */
export function withNodeGroups(forPools: KindRules<ScaleRequest>): KindRules<ScaleRequest> {
  return {
    ...forPools,
    /** A retry asks for the size that the first attempt was after, and not for its difference again. */
    narrow(request, targetIds) {
      if (!targetIds.some(isPlace)) return forPools.narrow(request, targetIds);
      const { by = 0, ...rest } = request;
      const { empty, filled } = sizesAround(targetIds);
      return { ...rest, size: rest.size ?? (by > 0 ? filled : empty) };
    },
    async select(deps, request, context) {
      const cluster = await requireCluster(deps, request.clusterId);
      return cluster.type === "emr" ? selectGroup(deps, cluster, request) : forPools.select(deps, request, context);
    },
  };
}
