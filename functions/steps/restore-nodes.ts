import { NO_CHANGE } from "../../lib/core/node-change.ts";
import { changeOf } from "../../lib/operations/configure/change.ts";
import { restoreNext } from "./support/restore.ts";
import type { Run, StepResult } from "./support/run.ts";

/** Puts back what a failed drain or configure changed on a Node. A drain changes only the cordon. */
export async function restoreNodes(run: Run): Promise<StepResult> {
  const { request } = run.operation;
  await restoreNext(run, request.kind === "configure" ? changeOf(request) : NO_CHANGE);
  return { waitSeconds: 0 };
}
