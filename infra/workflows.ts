import type * as lambda from "aws-cdk-lib/aws-lambda";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import { stateMachineName } from "../lib/core/deployment.ts";
import { STEP_TIMEOUT_SECONDS, type StepName, WORKFLOWS, type WorkflowName } from "../lib/core/workflow.ts";
import { defineWorkflow } from "../workflows/index.ts";
import { Bundle, type Runtime } from "./bundle.ts";
import { exempt } from "./exceptions.ts";

/** A state machine for each workflow, and a function for each step. */
export class Workflows extends Construct {
  readonly stateMachines = new Map<WorkflowName, sfn.StateMachine>();

  constructor(scope: Construct, id: string, runtime: Runtime) {
    super(scope, id);
    const bundle = new Bundle(this, "steps", runtime);
    runtime.eventBus.grantPutEventsTo(bundle.role);
    const functions = new Map<StepName, lambda.IFunction>();
    const handlerOf = (step: StepName): lambda.IFunction => {
      const handler = functions.get(step) ?? bundle.addFunction(step, STEP_TIMEOUT_SECONDS, { MUSTER_STEP: step });
      functions.set(step, handler);
      return handler;
    };

    for (const workflow of WORKFLOWS) {
      const states = new Construct(this, workflow);
      const machine = new sfn.StateMachine(states, "StateMachine", {
        stateMachineName: stateMachineName(runtime.deployment, workflow),
        definitionBody: sfn.DefinitionBody.fromChainable(defineWorkflow(workflow, states, handlerOf)),
        tracingEnabled: true,
      });
      exempt(
        machine,
        "SF1",
        "Step Functions keeps a Standard execution's whole history, and the steps log their work.",
      );
      exempt(machine, "IAM5", "It may invoke any version of its own steps. X-Ray cannot be limited to a resource.");
      this.stateMachines.set(workflow, machine);
    }
  }
}
