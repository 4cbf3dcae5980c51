import { checkBounds } from "../../core/config/pool-bounds.ts";
import { Refusal } from "../../core/errors.ts";
import type { ScaleRequest } from "../../core/requests/scale.ts";
import { requireCluster } from "../clusters.ts";
import type { KindRules } from "../kind-rules.ts";
import { requirePool } from "../preconditions.ts";

export const scaleRules: KindRules<ScaleRequest> = {
  workflow: "join",
  clusters: ({ clusterId }) => ({ clusterId }),
  forAdmins({ initializeScript, drain }) {
    if (drain.force) return "Forcing a drain";
    return initializeScript === undefined ? undefined : "Running a script";
  },
  named: () => [],
  narrow: (request) => request,

  async select(deps, request) {
    const cluster = await requireCluster(deps, request.clusterId);
    const pool = requirePool(await deps.cloud(cluster.account).listPools(cluster.id), request.nodePoolId);
    const size = request.size ?? pool.size + (request.by ?? 0);
    const breach = checkBounds(cluster, [pool.id, pool.name], { from: pool.size, to: size });
    if (breach) throw new Refusal(breach.code, breach.message);
    if (size !== pool.size) throw new Refusal("scaling-unsupported", "This cloud's pools cannot be resized.");
    return { cluster, instanceIds: [], pools: [], assess: async () => ({ targets: [], warnings: [], pool }) };
  },
};
