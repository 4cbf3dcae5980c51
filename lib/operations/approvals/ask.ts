import { DEFAULT_APPROVAL_MINUTES, rulesCovering } from "../../core/config/approvals.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import { type Approval, isDestructive } from "../../core/records/approval.ts";
import type { OperationRecord } from "../../core/records/operation.ts";
import { extentOf, type PlannedWork, rulesFor } from "./extent.ts";

type Asked = Pick<OperationRecord, "request" | "clusters" | "actor">;

/** Whether only a plan can tell that the request needs no approval. */
export function mayNeedApproval({ config }: Dependencies, { request, clusters, actor }: Asked): boolean {
  const largest = { kind: request.kind, clusters, nodeCount: Number.POSITIVE_INFINITY };
  return actor.isWeaklyAuthenticated === true || rulesCovering(config.approvals, largest).length > 0;
}

/** The approval that a request must wait for, if any. */
export function approvalToAskFor(
  { config, clock }: Dependencies,
  { request, clusters, actor }: Asked,
  work: PlannedWork,
): Approval | undefined {
  const extent = extentOf(work);
  const rules = rulesFor(config, { request, clusters }, extent);
  const minutes = rules.map((rule) => rule.expiresAfterMinutes);
  if (minutes.length === 0 && actor.isWeaklyAuthenticated && isDestructive(extent))
    minutes.push(DEFAULT_APPROVAL_MINUTES);
  return minutes.length === 0 ? undefined : { extent, expiresAt: clock.in(Math.min(...minutes) * 60) };
}
