import type { Failure } from "../core/errors.ts";
import type { Store } from "../core/ports/store.ts";
import type { OperationRecord } from "../core/records/operation.ts";
import { isUntouched, type Target, targets } from "../core/records/target.ts";
import { hasEnded } from "../core/views/operation.ts";

export const NOT_REACHED: Failure = { code: "not-reached", message: "The operation ended without reaching it." };

/**
 * An operation's targets, for anybody but its own steps. A validation's write can land after the operation has ended.
 * Nothing was done to that machine, and no step will settle it, so it reads as refused.
 */
export async function reportedTargets(store: Store, { id, status, endedAt }: OperationRecord): Promise<Target[]> {
  const recorded = await store.list(targets, id);
  if (!hasEnded(status)) return recorded;
  const refusal = { outcome: "refused", phase: undefined, error: NOT_REACHED, endedAt } as const;
  return recorded.map((target) =>
    target.outcome === "pending" && isUntouched(target) ? { ...target, ...refusal } : target,
  );
}
