import type { Target } from "../../../lib/core/records/target.ts";
import type { Run } from "../support/run.ts";
import { maySend } from "../support/send-once.ts";
import { waveSize } from "./waves.ts";

/** The machines to attach now, in the order of the request, so that the first one named is the canary. */
export function nextWave(run: Run): Target[] {
  const request = run.request("join");
  if (!maySend(run) || run.work.halted || run.operation.cancelRequested) return [];
  const queued = new Map(run.ledger.pending("queued").map((target) => [target.id, target]));
  return request.instanceIds.flatMap((id) => queued.get(id) ?? []).slice(0, waveSize(request, run.ledger.all()));
}
