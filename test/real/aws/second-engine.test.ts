import { DescribeExecutionCommand, GetExecutionHistoryCommand, ListExecutionsCommand } from "@aws-sdk/client-sfn";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { synthesizeDefinitions } from "../../../infra/definitions.ts";
import { Throttled } from "../../../lib/core/errors.ts";
import { hasEnded, type OperationView } from "../../../lib/core/views/operation.ts";
import { WORKFLOWS } from "../../../lib/core/workflow.ts";
import { listen, type Simulator } from "../../../simulator/index.ts";
import { deploy } from "../../support/aws/deployment.ts";
import { Harness } from "../../support/harness.ts";
import { PATHS } from "./paths.ts";

// On moto every Wait is real, so the simulated clouds are quick, and all the paths run at once.
const world = {
  clusters: PATHS.map(({ cluster }) => ({
    id: cluster,
    cloud: "vke",
    pools: [{ name: "workers" }, { name: "system" }],
  })),
  machines: PATHS.map(({ cluster }) => ({ cluster, count: 1, pool: "system" })),
  emrClusters: PATHS.filter(({ workflow }) => workflow === "scaleGroup").map(({ cluster }) => ({
    id: `emr-${cluster}`,
  })),
  timing: {
    joinSeconds: [4, 6],
    registrationLeadSeconds: [1, 2],
    readyLeadSeconds: [0, 1],
    detachSeconds: [1, 2],
    listLagSeconds: 0,
  },
};
const PATIENTLY = { timeout: 420_000, interval: 2000 };
const STATES = "arn:aws:states:us-east-1:123456789012";

/** Throttles the first invocation of each step of the chosen operations. */
function throttling() {
  const chosen = new Set<string>();
  const throttled = new Set<string>();
  function beforeStep(step: string, { state }) {
    const invocation = `${state.operationId} ${step}`;
    if (!chosen.has(state.operationId) || throttled.has(invocation)) return;
    throttled.add(invocation);
    throw new Throttled("Not yet");
  }
  return { chosen, beforeStep };
}

/** What must be the same on both engines. */
function ending({ status, error, targets }: OperationView, states: string[], simulator: Simulator, cluster: string) {
  const machines = simulator.state().instances.filter((machine) => machine.cluster === cluster);
  return {
    status,
    error: error?.code,
    targets: targets.map((target) => [target.outcome, target.error?.code]),
    lastState: states.at(-1),
    machines: machines.map(({ exists, pool, diskWipes }) => ({ exists, pool, diskWipes })),
  };
}

async function runEmbedded({ requests, name, cluster }: (typeof PATHS)[number]) {
  const { chosen, beforeStep } = throttling();
  const muster = new Harness(definitions, {
    world,
    handlers: (steps) =>
      Object.fromEntries(
        Object.entries(steps).map(([step, handler]) => [
          step,
          async (event) => beforeStep(step, event) ?? handler(event),
        ]),
      ),
  });
  let ended: OperationView;
  for (const request of requests(muster.simulator, cluster)) {
    const operation = await muster.submit(request);
    if (name === "retry") chosen.add(operation.id);
    ended = await muster.ended(operation);
  }
  return ending(ended, muster.statesOf(ended), muster.simulator, cluster);
}

async function historyOf(workflow: string, execution: string) {
  const executionArn = `${STATES}:execution:Prod-${workflow}:${execution}`;
  await vi.waitFor(
    async () =>
      expect((await aws.states.send(new DescribeExecutionCommand({ executionArn }))).status).not.toBe("RUNNING"),
    PATIENTLY,
  );
  const { events = [] } = await aws.states.send(new GetExecutionHistoryCommand({ executionArn }));
  return {
    states: events.flatMap(({ stateEnteredEventDetails }) => stateEnteredEventDetails?.name ?? []),
    errors: events.flatMap(({ lambdaFunctionFailedEventDetails }) => lambdaFunctionFailedEventDetails?.error ?? []),
  };
}

async function runDeployed({ workflow, requests, name, cluster }: (typeof PATHS)[number]) {
  let ended: OperationView;
  for (const request of requests(clouds.simulator, cluster)) {
    const { id } = await aws.call("POST", "/v1/operations", JSON.stringify(request));
    if (name === "retry") faults.chosen.add(id);
    ended = await vi.waitUntil(async () => {
      const operation = await aws.call("GET", `/v1/operations/${id}`);
      return hasEnded(operation.status) && operation;
    }, PATIENTLY);
  }
  const history = await historyOf(workflow, `${ended.id}-1`);
  return { ...history, ending: ending(ended, history.states, clouds.simulator, cluster) };
}

async function executionsOf(workflow: string) {
  const stateMachineArn = `${STATES}:stateMachine:Prod-${workflow}`;
  return (await aws.states.send(new ListExecutionsCommand({ stateMachineArn, maxResults: 1000 }))).executions ?? [];
}

const definitions = synthesizeDefinitions();
const faults = throttling();
let clouds: Awaited<ReturnType<typeof listen>>;
let aws: Awaited<ReturnType<typeof deploy>>;

beforeAll(async () => {
  clouds = await listen({ port: 0, world });
  aws = await deploy(clouds.simulator);
  aws.functions.beforeStep = faults.beforeStep;
});
afterAll(async () => {
  await aws?.stop();
  await clouds?.close();
});

describe("the synthesized stack, on moto's Step Functions", () => {
  let runs: Promise<Awaited<ReturnType<typeof runDeployed>>>[];
  beforeAll(() => {
    runs = PATHS.map(runDeployed);
    // Each failure is reported by its own test.
    void Promise.allSettled(runs);
  });

  it.each(PATHS)(
    "ends the $name path of $workflow as the embedded engine does",
    { timeout: PATIENTLY.timeout },
    async (path) => {
      const { ending: deployed, states, errors } = await runs[PATHS.indexOf(path)];

      expect(deployed).toEqual(await runEmbedded(path));
      expect(deployed).toMatchObject({
        status: path.ends,
        lastState: path.ends === "succeeded" ? "Succeeded" : "DidNotSucceed",
      });
      expect(states).toContain(path.through);
      if (path.name === "retry") expect(errors).toContain("Throttled");
    },
  );

  it("answers a chat command, after a retry", async () => {
    const { chat } = clouds.simulator;
    const failures = ["answerCommand"];
    aws.functions.beforeStep = (step) => {
      if (step === failures[0] && failures.pop()) throw new Throttled("Not yet");
    };
    const { path, body, headers } = chat.say({ platform: "slack", text: "pools vke-demo" });

    await aws.call("POST", path, body, headers);

    await vi.waitFor(() => expect(chat.messages.map(({ text }) => text).join()).toContain("workers"), PATIENTLY);
    const [{ name }] = await executionsOf("chat");
    expect(await historyOf("chat", name)).toEqual({
      states: ["AnswerCommand", "SendReply", "MoreToSay", "Said"],
      errors: ["Throttled"],
    });
  });

  it("has run every workflow, and announced each change of status to EventBridge", async () => {
    for (const workflow of WORKFLOWS) expect((await executionsOf(workflow)).length, workflow).toBeGreaterThan(0);
    await vi.waitFor(
      async () =>
        expect(new Set((await executionsOf("announce")).map(({ status }) => status))).toEqual(new Set(["SUCCEEDED"])),
      PATIENTLY,
    );
  });

  it("gives each function every right, variable and index that it used", async () => {
    const [id] = clouds.simulator.addInstances({ cluster: "vke-demo", count: 1, behaviour: "stuck" });
    await aws.call(
      "POST",
      "/v1/operations",
      JSON.stringify({ clusterId: "vke-demo", instanceId: id, confirmDiskWipe: true }),
    );
    for (const list of ["operations", "operations?status=failed", "schedules", "stacks", "clusters"])
      await aws.call("GET", `/v1/${list}`);
    expect(await aws.functions.invoke(aws.functions.idOf("tick"), {})).toEqual({ result: "null" });

    expect(aws.calls.filter(({ isAllowed }) => !isAllowed)).toEqual([]);
    expect([...new Set(aws.calls.map(({ action }) => action))]).toEqual(
      expect.arrayContaining([
        ...["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:Query", "events:PutEvents"],
        ...[
          "secretsmanager:GetSecretValue",
          "secretsmanager:CreateSecret",
          "states:StartExecution",
          "states:DescribeExecution",
        ],
      ]),
    );
    const indexes = new Set(aws.calls.flatMap(({ resource }) => resource.split("/index/")[1] ?? []));
    expect(indexes).toEqual(new Set(["timeline", "status", "due"]));
  });

  it("would have denied a call that a role does not allow", () => {
    const { functionId, resource } = aws.calls.find(({ action }) => action === "events:PutEvents") ?? {};
    expect(aws.stack.allows(functionId, "events:PutEvents", resource)).toBe(true);
    expect(aws.stack.allows(aws.functions.idOf("api"), "events:PutEvents", resource)).toBe(false);
    expect(
      aws.stack.allows(
        functionId,
        "secretsmanager:GetSecretValue",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:other-a1B2c3",
      ),
    ).toBe(false);
  });
});
