import { digest } from "../../../lib/core/hash.ts";
import { returnRequest } from "../../../lib/operations/move/child-requests.ts";
import { delegate } from "../support/children.ts";
import type { Run, StepResult } from "../support/run.ts";
import { toReturn } from "./stages.ts";

/** Starts one join back, for the machines that came from the same pool with the same labels and taints. */
export async function returnToOldPool(run: Run): Promise<StepResult> {
  const waiting = toReturn(run);
  const origin = waiting[0]?.origin;
  if (!origin) return {};
  const kind = digest(origin);
  const alike = waiting.filter((target) => digest(target.origin) === kind);
  await delegate(
    run,
    "returning",
    alike,
    returnRequest(
      run.request("move"),
      origin,
      alike.map(({ id }) => id),
    ),
  );
  return alike.length < waiting.length ? { waitSeconds: 0 } : {};
}
