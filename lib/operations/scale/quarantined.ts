import { inParallel } from "../../core/batches.ts";
import type { Cluster } from "../../core/config/clusters.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { ScaleRequest } from "../../core/requests/scale.ts";
import { someOf } from "../../core/views/phrases.ts";
import { peekLock } from "../instance-locks.ts";
import type { Census } from "./census.ts";

export interface Quarantined {
  ids: string[];
  /** Absent if there are none. */
  explanation?: string;
}

/**
 * The members that need attention. The cloud counts them, but they may be half out of the pool, so a `size` cannot
 * rely on them. A `by` promises no size.
 */
export async function findQuarantined(
  deps: Dependencies,
  cluster: Cluster,
  request: ScaleRequest,
  { members }: Census,
): Promise<Quarantined> {
  if (request.size === undefined) return { ids: [] };
  const locks = await inParallel(members, async ({ instanceId }) => {
    const lock = await peekLock(deps, cluster, instanceId);
    return lock?.code === "quarantined" ? [{ instanceId, message: lock.message }] : [];
  });
  const found = locks.flat();
  const ids = found.map(({ instanceId }) => instanceId);
  const [first] = found;
  if (!first) return { ids };
  const which = ids.length > 1 ? `Of ${first.instanceId}: ` : "";
  return { ids, explanation: `Muster cannot count on ${someOf(ids)}. ${which}${first.message}` };
}
