import type { Failure } from "../../../lib/core/errors.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import { startLeaving } from "../support/detach.ts";
import { CANCELLED } from "../support/halt.ts";
import { RESTORE_WITHIN_SECONDS } from "../support/restore.ts";
import type { Run } from "../support/run.ts";

/** Decides what becomes of a node that will not come into service. An undo touches only what this operation did. */
export function failJoin(run: Run, target: Target, error: Failure): Promise<Target> {
  const { ledger, clock } = run;
  const { attachedAt, registeredAt, before } = ledger.current(target);
  const isKept = run.request("join").onFailure === "keep" && error.code !== CANCELLED.code;

  if (attachedAt !== undefined) {
    if (isKept) return ledger.settle(target, "kept", { error, awaitsHold: registeredAt === undefined || undefined });
    return startLeaving(run, target, { error });
  }
  if (!before) return ledger.refuse(target, error);
  if (isKept) return ledger.settle(target, "kept", { error });
  return ledger.advance(target, "restoring", { error, deadline: clock.in(RESTORE_WITHIN_SECONDS) });
}
