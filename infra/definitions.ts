import { App, Stack } from "aws-cdk-lib";
import { type IFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { StateGraph } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import { Definitions } from "../lib/core/asl.ts";
import { STEPS, type StepName, WORKFLOWS } from "../lib/core/workflow.ts";
import { defineWorkflow } from "../workflows/index.ts";

/** Each workflow's ASL as CDK renders it for the stack, with a made-up ARN that ends in the step's name for each Task. */
export function synthesizeDefinitions(): Definitions {
  const stack = new Stack(new App(), "Definitions");
  const arnOf = (step: StepName): string => `arn:aws:lambda:us-east-1:123456789012:function:${step}`;
  const handlers = new Map(STEPS.map((step) => [step, LambdaFunction.fromFunctionArn(stack, step, arnOf(step))]));
  const handlerOf = (step: StepName): IFunction => handlers.get(step) as IFunction; // The map has every step.

  const rendered = WORKFLOWS.map((name) => {
    const { startState } = defineWorkflow(name, new Construct(stack, `${name}-workflow`), handlerOf);
    return [name, stack.resolve(new StateGraph(startState, name).toGraphJson())];
  });
  return Definitions.parse(Object.fromEntries(rendered));
}
