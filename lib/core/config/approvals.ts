import type { z } from "zod";
import { fields, name, oneOf, pastedList, wholeNumber } from "../input/fields.ts";
import { listOf } from "../labels.ts";
import { KINDS, type Kind } from "../requests/request.ts";
import { ALL_CLUSTERS, clusterList } from "./tokens.ts";

export const DEFAULT_APPROVAL_MINUTES = 24 * 60;

export const ApprovalRule = fields({
  clusters: clusterList.default([ALL_CLUSTERS]),
  kinds: listOf(oneOf(...KINDS), KINDS.length)
    .refine((kinds) => kinds.length > 0, "must name at least one; leave it out for all")
    .default(KINDS),
  minNodes: wholeNumber(0, 100_000).default(0).describe("A request for fewer nodes needs no approval."),
  role: oneOf("operator", "admin").default("operator").describe("The least role that may approve."),
  approvers: pastedList(name, 200).optional().describe("Only these people may approve."),
  expiresAfterMinutes: wholeNumber(1, 30 * 24 * 60).default(DEFAULT_APPROVAL_MINUTES),
});
export type ApprovalRule = z.infer<typeof ApprovalRule>;

/** What a rule looks at. */
export interface ApprovalSubject {
  kind: Kind;
  clusters: { name: string; id: string }[];
  nodeCount: number;
  /** Whether a scale takes nodes away, and whether it joins standby machines. Until that is known, it may do both. */
  removesNodes?: boolean;
  joinsMachines?: boolean;
}

/** What a kind of request does through child operations. It must not be a way round the rules on those. */
const PARTS: Partial<Record<Kind, Kind[]>> = {
  move: ["remove", "join"],
  apply: ["join", "configure", "scale", "remove"],
  destroy: ["remove"],
};

function partsOf({ kind, removesNodes = true, joinsMachines = true }: ApprovalSubject): Kind[] {
  if (kind !== "scale") return PARTS[kind] ?? [];
  return [...(removesNodes ? (["remove"] as const) : []), ...(joinsMachines ? (["join"] as const) : [])];
}

/** The rules that ask for a second person. An approver must satisfy all of them. */
export function rulesCovering(rules: ApprovalRule[], subject: ApprovalSubject): ApprovalRule[] {
  const { kind, clusters, nodeCount } = subject;
  const kinds = [kind, ...partsOf(subject)];
  const references = [ALL_CLUSTERS, ...clusters.flatMap((cluster) => [cluster.name, cluster.id])];
  return rules.filter(
    (rule) =>
      nodeCount >= rule.minNodes &&
      kinds.some((each) => rule.kinds.includes(each)) &&
      // A request that names no cluster may reach any.
      (clusters.length === 0 || references.some((reference) => rule.clusters.includes(reference))),
  );
}
