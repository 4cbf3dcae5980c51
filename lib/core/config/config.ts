import { z } from "zod";
import { anyCase, knownFields, wholeNumber } from "../input/fields.ts";
import { didYouMean } from "../input/nearest.ts";
import { parseInput } from "../input/parse.ts";
import { AccountConfig, configName } from "./accounts.ts";
import { ClusterConfig } from "./clusters.ts";
import { ALL_CLUSTERS, TokenConfig } from "./tokens.ts";
import { WebhookConfig } from "./webhooks.ts";

const sections = knownFields({
  accounts: z.record(configName, AccountConfig).default({}),
  clusters: z.record(configName, ClusterConfig).default({}),
  tokens: z.array(TokenConfig).default([]),
  webhooks: z.array(WebhookConfig).max(20, "must have at most 20 entries").default([]),
  retentionDays: wholeNumber(1, 3650).default(90).describe("How long a finished operation is kept."),
});

type Sections = z.infer<typeof sections>;
type Report = (path: PropertyKey[], message: string) => void;

function checkClusters({ accounts, clusters }: Sections, report: Report): void {
  const owners = new Map(Object.keys(clusters).map((name) => [name, name]));
  for (const [name, { account, id }] of Object.entries(clusters)) {
    if (name === ALL_CLUSTERS) report(["clusters", name], "is how a token names every cluster; choose another name");
    if (!Object.hasOwn(accounts, account)) {
      report(["clusters", name, "account"], `is not under accounts${didYouMean(account, Object.keys(accounts))}`);
    }
    const owner = owners.get(id) ?? name;
    if (owner !== name) report(["clusters", name, "id"], `already stands for the cluster ${owner}`);
    owners.set(id, name);
  }
}

function checkTokens({ tokens }: Sections, report: Report): void {
  for (const field of ["name", "hash"] as const) {
    const values = tokens.map((token) => token[field]);
    values.forEach((value, index) => {
      if (values.indexOf(value) !== index) report(["tokens", index, field], "is already used by another token");
    });
  }
}

function checkWebhooks({ webhooks, clusters }: Sections, report: Report): void {
  const known = [ALL_CLUSTERS, ...Object.entries(clusters).flatMap(([name, { id }]) => [name, id])];
  webhooks.forEach((webhook, index) => {
    if (webhooks.findIndex(({ name }) => name === webhook.name) !== index) {
      report(["webhooks", index, "name"], "is already used by another webhook");
    }
    for (const cluster of webhook.clusters.filter((written) => !known.includes(written))) {
      report(["webhooks", index, "clusters"], `${cluster} is not under clusters${didYouMean(cluster, known)}`);
    }
  });
}

export const Config = anyCase(
  sections.superRefine((config, context) => {
    const report: Report = (path, message) => context.addIssue({ code: "custom", path, message });
    checkClusters(config, report);
    checkTokens(config, report);
    checkWebhooks(config, report);
  }),
);
export type Config = z.infer<typeof Config>;

export function parseConfig(input: unknown, subject = "The config"): Config {
  return parseInput(Config, input, subject);
}
