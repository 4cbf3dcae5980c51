import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { runCli } from "./run-cli.ts";

const folder = mkdtempSync(join(tmpdir(), "muster-apply-"));
afterAll(() => rmSync(folder, { recursive: true }));

const file = join(folder, "network.yaml");
writeFileSync(
  file,
  `ROSTemplateFormatVersion: "2015-09-01"
Parameters:
  Range: { Type: String, AllowedValues: [10.1.0.0/16, 10.2.0.0/16] }
  Cluster: { Type: String, AssociationProperty: ALIYUN::CS::Cluster::ClusterId }
Resources:
  Vpc: { Type: ALIYUN::ECS::VPC, Properties: { CidrBlock: !Ref Range, VpcName: !Ref Cluster } }
`,
);

const target = {
  id: "Vpc",
  type: "ALIYUN::ECS::VPC",
  action: "create",
  description: "Create it.",
  costs: ["a gateway"],
};
const plan = {
  ...{ kind: "apply", stack: "shop", warnings: [], consents: [], approvalRequired: false, planDigest: "0".repeat(64) },
  targets: [{ ...target, erases: [], warnings: [] }],
};
const line = `apply -f ${file} --stack shop --account ack --dry-run`;

describe("muster apply", () => {
  it("sends the file's text with its parameters, and shows what costs money", async () => {
    const { exitCode, stdout, sent } = await runCli(`${line} --param Range=10.1.0.0/16`, {
      routes: { "POST /v1/plans": plan },
    });
    expect(sent[0]?.body).toMatchObject({
      template: expect.stringContaining("!Ref Range"),
      parameters: { Range: "10.1.0.0/16" },
    });
    expect([exitCode, stdout]).toEqual([0, expect.stringContaining("costs money: a gateway")]);
  });

  it("says so when a file within 1 MiB makes a request that is not", async () => {
    const input = `ROSTemplateFormatVersion: "2015-09-01"\n${`# ${'"'.repeat(97)}\n`.repeat(6000)}Resources: {}\n`;
    const { exitCode, stderr, sent } = await runCli("apply -f - --stack shop --account ack --yes", { input });
    expect([exitCode, sent]).toEqual([2, []]);
    expect(stderr).toMatch(/the template is \d+ KiB over the 1 MiB/);
  });

  it("offers allowed values and a look-up's answers for missing parameters on a terminal", async () => {
    const cluster = { id: "c-123", name: "prod", health: "ready", cloudState: "running", networkId: "vpc-1" };
    const routes = { "POST /v1/plans": plan, "GET /v1/accounts/ack/clusters": { items: [cluster], next: null } };
    const { sent, stderr } = await runCli(line, { routes, isTerminal: true, input: "#2\n\n" });
    expect(stderr).toBe("");
    expect(sent.at(-1)?.body.parameters).toEqual({ Range: "10.2.0.0/16", Cluster: "c-123" });
  });
});
