import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Stack, Stage } from "aws-cdk-lib";
import { Annotations, Match } from "aws-cdk-lib/assertions";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { AwsSolutionsChecks } from "cdk-nag";
import { expect, onTestFinished, test } from "vitest";
import { Muster, type MusterProps } from "../../../infra/index.ts";
import { flatten, newStack, propertiesOf, scratch, synthesize } from "../../support/stack.ts";

const parametersWithoutDefault = (props: MusterProps, stack = newStack()) =>
  Object.entries(synthesize(props, stack).findParameters("*")).filter(([, { Default }]) => Default === undefined);

test("without a muster.yaml the stack synthesizes, warns, and lacks a parameter that a deployment needs", () => {
  expect(parametersWithoutDefault({})).toEqual([]);

  const checkout = process.cwd();
  onTestFinished(() => process.chdir(checkout));
  process.chdir(mkdtempSync(join(scratch, "empty-")));
  const stack = newStack();
  expect(parametersWithoutDefault({ config: undefined }, stack)).toHaveLength(1);
  Annotations.fromStack(stack).hasWarning("*", Match.stringLikeRegexp("holds an example"));

  writeFileSync("muster.yaml", "retentionDays: 7");
  expect(parametersWithoutDefault({ config: undefined })).toEqual([]);
});

test("only the config is uploaded from its folder, in a form that Lambda can read", () => {
  const folder = mkdtempSync(join(scratch, "config-"));
  writeFileSync(join(folder, "prod.yaml"), "retentionDays: 7", { mode: 0o600 });
  writeFileSync(join(folder, ".env"), "KEY=secret");
  const stack = newStack();
  const [layer] = propertiesOf(synthesize({ config: join(folder, "prod.yaml") }, stack), "AWS::Lambda::LayerVersion");
  const asset = join(Stage.of(stack)?.outdir ?? "", `asset.${layer.Content.S3Key.replace(".zip", "")}`);
  expect(readdirSync(asset)).toEqual(["muster.yaml"]);
  expect(statSync(join(asset, "muster.yaml")).mode & 0o777).toBe(0o644);
});

test("a faulty config stops the synth, naming the file and the field", () => {
  const config = join(scratch, "faulty.yaml");
  writeFileSync(config, "clusters: {prod: {account: vke, id: cc-1}}");
  expect(() => synthesize({ config })).toThrow(/faulty.yaml is not valid:\s+clusters.prod.eligible/);
});

test.each<[MusterProps, string]>([
  [{ config: "missing.yaml" }, "there is no such file"],
  [{ name: "prod/*" }, "up to 50 letters"],
  [{ requestsPerSecond: 0 }, "at least 1"],
  [{ vpcSubnets: { onePerAz: true } }, "give vpc too"],
])("%j is refused", (props, message) => {
  expect(() => synthesize(props)).toThrow(message);
});

test("with fixedEgress every function leaves through the one address that the stack prints", () => {
  const template = synthesize({ fixedEgress: true });
  template.allResourcesProperties("AWS::Lambda::Function", { VpcConfig: { SubnetIds: Match.anyValue() } });
  const gateways = propertiesOf(template, "AWS::EC2::NatGateway").map(({ AllocationId }) => flatten(AllocationId));
  const outputs = Object.entries(template.findOutputs("*")).filter(([id]) => id.includes("EgressAddress"));
  expect(gateways).toHaveLength(1);
  expect(outputs.map(([, { Value }]) => flatten(Value))).toEqual(gateways);
});

test("the functions can run in the owner's VPC, but not in two", () => {
  const stack = newStack();
  const vpc = new Vpc(stack, "Own");
  const subnets = stack.resolve(vpc.privateSubnets.map(({ subnetId }) => subnetId));
  synthesize({ vpc }, stack).allResourcesProperties("AWS::Lambda::Function", { VpcConfig: { SubnetIds: subnets } });
  expect(() => synthesize({ vpc, fixedEgress: true })).toThrow("either it or vpc");
});

function nagFindings(build: (stack: Stack) => void): string[] {
  const stack = newStack();
  build(stack);
  const { violations } = new AwsSolutionsChecks().validateScope(stack);
  return violations.map(({ ruleName, violatingResources }) => `${ruleName} ${violatingResources[0]?.constructPath}`);
}

test.each([{}, { fixedEgress: true, alarmEmail: "on-call@example.com" }])("cdk-nag finds nothing with %j", (props) => {
  expect(nagFindings((stack) => synthesize(props, stack))).toEqual([]);
});

test("Muster's exceptions to cdk-nag do not cover its neighbours", () => {
  const findings = nagFindings((stack) => {
    new Muster(stack, "Muster", { config: "examples/muster.yaml" });
    new Bucket(stack, "Neighbour");
  });
  expect(findings).toContainEqual(expect.stringMatching(/^AwsSolutions-S1 Prod\/Neighbour/));
});

test("the checkout's own app takes its options from the context, and reports a bad one plainly", () => {
  const env = { ...process.env, CDK_CONTEXT_JSON: JSON.stringify({ fixedEgress: "yes" }) };
  const { status, stderr } = spawnSync(process.execPath, ["--import", "tsx", "infra/app.ts"], {
    env,
    encoding: "utf8",
  });
  expect([status, stderr]).toEqual([2, "The CDK context is not valid:\n  fixedEgress: must be true or false\n"]);
});
