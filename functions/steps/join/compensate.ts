import { detachNext } from "../support/detach.ts";
import { restoreNext } from "../support/restore.ts";
import type { Run, StepResult } from "../support/run.ts";

/** Undoes failed joins: detaches what this operation attached, and gives earlier members their settings back. */
export async function compensate(run: Run): Promise<StepResult> {
  await detachNext(run);
  await restoreNext(run, run.request("join").kubernetesConfig);
  return {};
}
