import { z } from "zod";
import { parseJson } from "../../lib/core/input/json.ts";
import type { ExecutionState } from "../../lib/core/workflow.ts";
import { brief } from "../../lib/operations/ledger.ts";
import { FAILING_SINCE, patience } from "./support/check.ts";
import { giveUp } from "./support/give-up.ts";
import type { Run, StepResult } from "./support/run.ts";

/** How long an operation waits, blind, for the outside world to come back. */
const LONGEST_OUTAGE_SECONDS = 45 * 60;

/** Before anything is touched, a refusal costs only a retry. Throttling still gets the full time: it ends by itself. */
const LONGEST_OUTAGE_BEFORE_START_SECONDS = 5 * 60;

const LambdaCause = z.object({ errorMessage: z.string() });

function describe(error: ExecutionState["error"]): string {
  const cause = LambdaCause.safeParse(parseJson(error?.Cause ?? ""));
  return brief(cause.data?.errorMessage ?? error?.Cause ?? error?.Error ?? "A step failed");
}

/**
 * Where every failed step lands once its retries are spent. An outage is no reason to undo anything, so it says what
 * the operation is waiting on and leads back to the Wait. Only one that does not end gives the operation up.
 */
export async function handleError(run: Run): Promise<StepResult> {
  const { state, work, clock, deps } = run;
  const reason = describe(state.error);
  deps.log.warn("step failed", { operationId: state.operationId, error: state.error?.Error, reason });
  state.marks[FAILING_SINCE] ??= clock.now();
  const since = state.marks[FAILING_SINCE];

  const canRefuse = work.stage === "new" && state.error?.Error !== "Throttled";
  const limit = canRefuse ? LONGEST_OUTAGE_BEFORE_START_SECONDS : LONGEST_OUTAGE_SECONDS;
  if (clock.secondsSince(since) >= limit) {
    await giveUp(run, {
      code: "outage",
      message: `Every attempt for ${limit / 60} minutes failed. The last: ${reason}`,
    });
    return { waitSeconds: 0 };
  }
  if (work.waitingOn !== reason) await run.update({ waitingOn: reason });
  return { waitSeconds: Math.ceil(patience(run, since, 3, 30) * (0.5 + deps.random())) };
}
