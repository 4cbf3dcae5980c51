import type { Failure } from "../../../lib/core/errors.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import { cameOutWell } from "../../../lib/core/views/operation.ts";
import { canaryFor } from "../join/waves.ts";
import { CANCELLED } from "../support/halt.ts";
import type { Run } from "../support/run.ts";

// Which of a move's targets go on to which stage.

function tried({ ledger }: Run): Target[] {
  return ledger.all().filter(({ timeline }) => timeline.some(({ phase }) => phase === "removing"));
}

/** Under `rollback-all` they all go together. */
function canaryOf(run: Run): number {
  const { canary, onFailure } = run.request("move").to;
  return onFailure === "rollback-all" ? 0 : canaryFor(canary, run.ledger.all().length);
}

/** Why no machine that is still in its old pool, or between pools, goes on to the new one. */
export function reasonToStop(run: Run): Failure | undefined {
  if (run.operation.cancelRequested) return CANCELLED;
  const started = tried(run);
  const culprit = started.find(({ error }) => error);
  if (!culprit) return undefined;
  if (run.request("move").to.onFailure === "rollback-all") {
    return { code: "all-or-nothing", message: `${culprit.id} did not move, and onFailure is rollback-all.` };
  }
  if (started.length > canaryOf(run)) return undefined;
  return {
    code: "canary-failed",
    message: `Not tried, because the canary ${culprit.id} failed: ${culprit.error?.message}`,
  };
}

export function toRemove(run: Run): Target[] {
  if (run.work.halted || reasonToStop(run)) return [];
  const queued = run.ledger.pending("queued");
  const started = tried(run);
  if (started.length < canaryOf(run)) return queued.slice(0, canaryOf(run) - started.length);
  return started.every(({ outcome }) => cameOutWell(outcome)) ? queued : [];
}

export function toJoin(run: Run): Target[] {
  return run.operation.cancelRequested ? [] : run.ledger.pending("between-pools").filter(({ error }) => !error);
}

export function toReturn({ ledger }: Run): Target[] {
  return ledger.pending("between-pools").filter(({ error }) => error);
}
