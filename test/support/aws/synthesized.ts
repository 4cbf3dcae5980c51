import { join } from "node:path";
import { Stage } from "aws-cdk-lib";
import { flatten, newStack, synthesize } from "../stack.ts";

const IN_ACCOUNT = "us-east-1:123456789012";

const ARN_PREFIXES: Record<string, string> = {
  "AWS::Lambda::Function": `arn:aws:lambda:${IN_ACCOUNT}:function:`,
  "AWS::DynamoDB::Table": `arn:aws:dynamodb:${IN_ACCOUNT}:table/`,
  "AWS::DynamoDB::GlobalTable": `arn:aws:dynamodb:${IN_ACCOUNT}:table/`,
  "AWS::Events::EventBus": `arn:aws:events:${IN_ACCOUNT}:event-bus/`,
};

/** The stack for a config file, read as CloudFormation would make it. A resource is named by its logical id. */
export class SynthesizedStack {
  private readonly resources;
  private readonly outdir;

  constructor(config: string) {
    const stack = newStack();
    this.resources = synthesize({ config }, stack).toJSON().Resources;
    this.outdir = Stage.of(stack)?.outdir ?? "";
  }

  all(...types: string[]) {
    return Object.entries(this.resources)
      .filter(([, { Type }]) => types.includes(Type))
      .map(([id, { Properties }]) => ({ id, ...Properties }));
  }

  /** Where a reference stands for an ARN. */
  arn(value: unknown) {
    return flatten(value, (id) => `${ARN_PREFIXES[this.resources[id].Type] ?? "arn:other:"}${id}`);
  }

  /** Where a reference stands for a name. */
  name(value: unknown) {
    return flatten(value, (id) => id);
  }

  /** A file of the asset that the synth staged for a function or a layer. */
  assetFile({ S3Key }: { S3Key: string }, file: string) {
    return join(this.outdir, `asset.${S3Key.replace(/\.zip$/, "")}`, file);
  }

  /** Whether the function's role has a statement that allows this. */
  allows(functionId: string, action: string, resource: string) {
    const role = this.name(this.resources[functionId].Properties.Role);
    const policies = this.all("AWS::IAM::Policy", "AWS::IAM::ManagedPolicy").filter(({ Roles }) =>
      Roles.some((each) => this.name(each) === role),
    );
    const matches = (pattern: string, text: string) =>
      new RegExp(`^${pattern.replaceAll(/[.+^$()[\]]/g, "\\$&").replaceAll("*", ".*")}$`).test(text);
    return policies
      .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
      .some(
        ({ Effect, Action, Resource }) =>
          Effect === "Allow" &&
          [Action].flat().some((each) => matches(each, action)) &&
          [Resource].flat().some((each) => matches(this.arn(each), resource)),
      );
  }
}
