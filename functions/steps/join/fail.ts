import type { Failure } from "../../../lib/core/errors.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import { startLeaving } from "../support/detach.ts";
import { CANCELLED } from "../support/halt.ts";
import { startRestoring } from "../support/restore.ts";
import type { Run } from "../support/run.ts";

/** Decides what becomes of a node that will not come into service. An undo touches only what this operation did. */
export function failJoin(run: Run, target: Target, error: Failure): Promise<Target> {
  const { ledger } = run;
  const { attachedAt, registeredAt, before } = ledger.current(target);
  const isKept = run.request("join").onFailure === "keep" && error.code !== CANCELLED.code;

  if (attachedAt !== undefined) {
    if (isKept) return ledger.settle(target, "kept", { error, awaitsHold: registeredAt === undefined || undefined });
    return startLeaving(run, target, { error });
  }
  return isKept && before ? ledger.settle(target, "kept", { error }) : startRestoring(run, target, error);
}
