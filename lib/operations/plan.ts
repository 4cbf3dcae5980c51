import { inParallel } from "../core/batches.ts";
import type { Actor } from "../core/config/tokens.ts";
import { Denied, type Failure, Refusal, Rejected } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Request } from "../core/requests/request.ts";
import type { Plan } from "../core/views/plan.ts";
import { authorize } from "./access.ts";
import { approvalToAskFor } from "./approvals/ask.ts";
import { peekLock } from "./instance-locks.ts";
import { refusedTarget } from "./kind-rules.ts";
import { rulesOf } from "./kinds.ts";
import { planDigestOf, refusalsById, review } from "./review.ts";

export const PLAN_CHANGED: Failure = {
  code: "plan-changed",
  message: "The targets or the damage have changed since that plan was made. Plan again.",
};

/** The failure that an error stands for, if asking again would only bring the same answer. */
export function lastingFailure(error: unknown): Failure | undefined {
  if (error instanceof Refusal) return error.failure;
  if (error instanceof Denied) return { code: "access-denied", message: error.message };
  if (error instanceof Rejected) return { code: "cloud-rejected", message: error.message };
  return undefined;
}

async function planWork(deps: Dependencies, request: Request): Promise<Omit<Plan, "kind" | "approvalRequired">> {
  const rules = rulesOf(request);
  try {
    const selection = await rules.select(deps, request);
    const locks = await inParallel(selection.instanceIds, (id) => peekLock(deps, selection.cluster, id));
    const assessment = await selection.assess();
    const { targets, consents, planDigest } = review(request, assessment, refusalsById(selection.instanceIds, locks));
    const { destination: pool, unnamedCount, warnings } = assessment;
    return { pool, targets: targets.map(({ plan }) => plan), unnamedCount, warnings, consents, planDigest };
  } catch (thrown) {
    const error = lastingFailure(thrown);
    if (!error) throw thrown;
    const refused = rules.named(request).map((id) => refusedTarget(id, error));
    const planDigest = planDigestOf(request.kind, undefined, refused);
    return { targets: refused.map(({ plan }) => plan), error, warnings: [], consents: [], planDigest };
  }
}

/** What the request would do now. Changes nothing and takes no lock. */
export async function planRequest(deps: Dependencies, actor: Actor, request: Request): Promise<Plan> {
  const clusters = await authorize(deps, actor, request);
  const work = await planWork(deps, request);
  const approvalRequired = approvalToAskFor(deps, { request, clusters, actor }, work) !== undefined;
  return { kind: request.kind, cluster: clusters[0]?.name, ...work, approvalRequired };
}
