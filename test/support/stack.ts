import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { afterAll } from "vitest";
import { Muster, type MusterProps } from "../../infra/index.ts";

export const scratch = mkdtempSync(join(tmpdir(), "muster-stack-"));
afterAll(() => rmSync(scratch, { recursive: true }));

export function newStack(id = "Prod"): Stack {
  return new Stack(new App({ outdir: mkdtempSync(join(scratch, "out-")) }), id);
}

/** The template of a stack that holds Muster. Reading it fails on a dependency cycle. */
export function synthesize(props: MusterProps = {}, stack = newStack()): Template {
  new Muster(stack, "Muster", { config: "examples/muster.yaml", ...props });
  return Template.fromStack(stack);
}

export function propertiesOf(template: Template, type: string) {
  return Object.values(template.findResources(type)).map((resource) => resource.Properties);
}

const PSEUDO_PARAMETERS: Record<string, string> = {
  "AWS::Partition": "aws",
  "AWS::Region": "us-east-1",
  "AWS::AccountId": "123456789012",
};

/** A template's value as text. A reference becomes what `resolve` makes of its logical id. */
export function flatten(value: unknown, resolve = (id: string) => `<${id}>`): string {
  if (typeof value === "string") return value;
  const { Ref, "Fn::GetAtt": attribute, "Fn::Join": joined } = value as Intrinsic;
  if (joined) return joined[1].map((part) => flatten(part, resolve)).join(joined[0]);
  const id = Ref ?? attribute?.[0];
  if (id === undefined) throw new Error(`cannot flatten ${JSON.stringify(value)}`);
  return PSEUDO_PARAMETERS[id] ?? resolve(id);
}

interface Intrinsic {
  Ref?: string;
  "Fn::GetAtt"?: [string, string];
  "Fn::Join"?: [string, unknown[]];
}
