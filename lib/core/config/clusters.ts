import { z } from "zod";
import { cloudId, fields, name, oneOf, pastedList } from "../input/fields.ts";
import { configName, secretName } from "./accounts.ts";
import { PoolBounds } from "./pool-bounds.ts";

const ELIGIBLE_FORMS = "must say which machines may be joined: {tags: {…}}, {instanceIds: […]} or any";

const Eligible = z.preprocess(
  (input, context) => {
    if (typeof input === "string" && input.toLowerCase() === "any") return { any: true };
    if (input === undefined || typeof input === "string") context.addIssue({ code: "custom", message: ELIGIBLE_FORMS });
    return input;
  },
  fields({
    any: z.literal(true).optional().describe("Written as `eligible: any`."),
    tags: z.record(z.string().min(1), z.string()).optional().describe("A machine must carry all of these."),
    instanceIds: pastedList(cloudId, 10_000).optional().describe("These are eligible whatever their tags."),
  }).refine((rule) => rule.any || rule.instanceIds || Object.keys(rule.tags ?? {}).length > 0, ELIGIBLE_FORMS),
);
export type Eligible = z.infer<typeof Eligible>;

export function isEligible(rule: Eligible, machine: { id: string; tags: Record<string, string> }): boolean {
  const tags = Object.entries(rule.tags ?? {});
  const hasTags = tags.length > 0 && tags.every(([key, value]) => machine.tags[key] === value);
  return rule.any === true || hasTags || (rule.instanceIds?.includes(machine.id) ?? false);
}

export const ClusterConfig = fields({
  account: configName,
  id: cloudId.describe("The cloud's id of the cluster."),
  eligible: Eligible,
  login: fields({ keyPair: name.optional(), passwordSecret: secretName.optional() })
    .default({})
    .describe("How people log in to a reinstalled machine."),
  os: name.optional().describe("CCE only: the operating system for machines that join the default pool."),
  channel: configName.optional().describe("The chat channel that hears of approvals, failures and scheduled firings."),
  pools: z.record(name, PoolBounds).optional().describe("Bounds on scaling, by the name or id of a pool."),
  kubernetes: fields({
    endpoint: oneOf("public", "private").default("public"),
    kubeconfigSecret: secretName.optional().describe("Used in place of a kubeconfig from the cloud."),
  }).prefault({}),
});
export type ClusterConfig = z.infer<typeof ClusterConfig>;

/** A cluster that Muster may act on, with its name in the config. */
export type Cluster = ClusterConfig & { name: string };
