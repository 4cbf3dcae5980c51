import { randomBytes } from "node:crypto";
import { Option } from "commander";
import { stringify } from "yaml";
import { ALL_CLUSTERS, ROLES, TokenConfig } from "../../lib/core/config/tokens.ts";
import { secretHash } from "../../lib/core/hash.ts";
import { parseInput } from "../../lib/core/input/parse.ts";
import { UsageError } from "../exit.ts";
import { collect, jsonOption, type Register, withExamples } from "../options.ts";
import { styled } from "../output/screen.ts";

interface Flags {
  role: string;
  cluster?: string[];
  expiresAt?: string;
  json?: boolean;
}

export const registerToken: Register = (program, context) => {
  const create = program
    .command("token")
    .description("make API tokens")
    .command("create")
    .description("make a token and its entry for the config, with no server")
    .argument("<NAME>", "who or what will use it; operations are recorded under this name")
    .addOption(new Option("--role <ROLE>", "what it may do").choices(ROLES).default("operator"))
    .option("--cluster <CLUSTER>", "a cluster that it may use; may be repeated (default: all)", collect)
    .option("--expires-at <DATE>", "such as 2027-06-30")
    .addOption(jsonOption("the token and the entry"))
    .action((name: string, { role, cluster = [ALL_CLUSTERS], expiresAt, json }: Flags) => {
      const token = `muster_${randomBytes(32).toString("base64url")}`;
      const fields = { name, hash: secretHash(token), role, clusters: cluster, expiresAt };
      const entry = parseInput(TokenConfig, fields, "The token");
      if (entry.expiresAt !== undefined && Date.parse(entry.expiresAt) <= Date.now()) {
        throw new UsageError("--expires-at must lie in the future.");
      }
      if (json) return context.out.printJson({ token, entry });
      context.out.print([
        styled("dim", "# The token. It is shown only now, and Muster keeps only its hash."),
        `export MUSTER_TOKEN=${token}`,
        "",
        styled("dim", "# Add this entry to muster.yaml, then restart or redeploy the service."),
        ...stringify({ tokens: [entry] }, { lineWidth: 0 })
          .trimEnd()
          .split("\n"),
      ]);
    });
  withExamples(create, ["token create ci --cluster prod --expires-at 2027-06-30", "token create on-call --role admin"]);
};
