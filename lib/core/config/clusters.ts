import { z } from "zod";
import { anyCase, cloudId, despiteFaults, fields, knownFields, name, oneOf, pastedList } from "../input/fields.ts";
import { configName, secretName } from "./accounts.ts";
import { PoolBounds } from "./pool-bounds.ts";

const ELIGIBLE_FORMS = "must say which machines may be joined: {tags: {…}}, {instanceIds: […]} or any";

const Eligible = z.preprocess(
  (input, context) => {
    if (typeof input === "string" && input.toLowerCase() === "any") return { any: true };
    if (typeof input === "string") context.addIssue({ code: "custom", message: ELIGIBLE_FORMS });
    return input;
  },
  fields({
    any: z.literal(true).optional().describe("Written as `eligible: any`."),
    tags: z.record(z.string().min(1), z.string()).optional().describe("A machine must carry all of these."),
    instanceIds: pastedList(cloudId, 10_000).optional().describe("These are eligible whatever their tags."),
  }).refine((rule) => rule.any || rule.instanceIds || Object.keys(rule.tags ?? {}).length > 0, ELIGIBLE_FORMS),
);
export type Eligible = z.infer<typeof Eligible>;

export function isEligible(rule: Eligible | undefined, machine: { id: string; tags: Record<string, string> }): boolean {
  if (!rule) return false;
  const tags = Object.entries(rule.tags ?? {});
  const hasTags = tags.length > 0 && tags.every(([key, value]) => machine.tags[key] === value);
  return rule.any === true || hasTags || (rule.instanceIds?.includes(machine.id) ?? false);
}

function checkType({ type, eligible }: { type?: string; eligible?: Eligible }, context: z.RefinementCtx): void {
  if ((type === "emr") === (eligible === undefined)) return;
  const message = type === "emr" ? "does not apply: no machine can be joined to an EMR cluster" : ELIGIBLE_FORMS;
  context.addIssue({ code: "custom", path: ["eligible"], message });
}

export const ClusterConfig = anyCase(
  knownFields({
    type: oneOf("kubernetes", "emr")
      .optional()
      .describe("emr: a BytePlus EMR cluster, whose node groups can be scaled."),
    account: configName,
    id: cloudId.describe("The cloud's id of the cluster."),
    eligible: Eligible.optional().describe("Required, except for an EMR cluster."),
    login: fields({ keyPair: name.optional(), passwordSecret: secretName.optional() })
      .default({})
      .describe("How people log in to a reinstalled machine."),
    os: name.optional().describe("CCE only: the operating system for machines that join the default pool."),
    channel: configName
      .optional()
      .describe("The chat channel that hears of approvals, failures and scheduled firings."),
    pools: z.record(name, PoolBounds).optional().describe("Bounds on scaling, by the name or id of a pool."),
    kubernetes: fields({
      endpoint: oneOf("public", "private").default("public"),
      kubeconfigSecret: secretName.optional().describe("Used in place of a kubeconfig from the cloud."),
    }).prefault({}),
  })
    .superRefine(checkType, despiteFaults)
    .meta({ if: { required: ["type"], properties: { type: { const: "emr" } } }, else: { required: ["eligible"] } }),
);
export type ClusterConfig = z.infer<typeof ClusterConfig>;

/** For the clusters that stacks make. One that is listed under `clusters` has its own settings in place of these. */
export const StackClusterConfig = fields({
  eligible: Eligible.optional().describe("Left out: no machine may be joined to them."),
  keyPair: name.optional().describe("How people log in to a reinstalled machine."),
  os: name.optional().describe("CCE only: the operating system for machines that join the default pool."),
});

/** A cluster that Muster may act on, with its name in the config. */
export type Cluster = ClusterConfig & { name: string };

/** Why an EMR cluster cannot be used for something, as the end of a sentence that starts with its name. */
export const HAS_NO_KUBERNETES =
  "is an EMR cluster, which has no Kubernetes: its node groups can only be listed and scaled";
