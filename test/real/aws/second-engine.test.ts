import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { synthesizeDefinitions } from "../../../infra/definitions.ts";
import { WORKFLOWS } from "../../../lib/core/workflow.ts";
import { listen } from "../../../simulator/index.ts";
import { deploy } from "../../support/aws/deployment.ts";
import { PATH_NAMES, PATHS } from "./paths.ts";
import { deployedService, embeddedService, PATIENTLY, type Service } from "./services.ts";
import type { Walked } from "./walks.ts";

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

const definitions = synthesizeDefinitions();
let clouds: Awaited<ReturnType<typeof listen>>;
let aws: Awaited<ReturnType<typeof deploy>>;

it.each(WORKFLOWS)("knows a success, a retry and a compensation path of %s", (workflow) => {
  expect(PATHS.filter((path) => path.workflow === workflow).map(({ name }) => name)).toEqual(PATH_NAMES);
});

describe("the synthesized stack, on moto's Step Functions", () => {
  let service: Service;
  let runs: Promise<Walked>[];
  beforeAll(async () => {
    clouds = await listen({ port: 0, world });
    aws = await deploy(clouds.simulator);
    service = deployedService(aws, clouds.simulator);
    runs = PATHS.map((path) => path.walk(service, path));
    // Each failure is reported by its own test.
    void Promise.allSettled(runs);
  });
  afterAll(async () => {
    await aws?.stop();
    await clouds?.close();
  });

  it.each(PATHS)(
    "ends the $name path of $workflow as the embedded engine does",
    { timeout: PATIENTLY.timeout },
    async (path) => {
      const deployed = await runs[PATHS.indexOf(path)];
      const embedded = await path.walk(embeddedService(definitions, world), path);

      expect(deployed.ending).toEqual(embedded.ending);
      expect(deployed.ending).toMatchObject(path.expected);
      for (const { states, errors } of [deployed, embedded]) {
        expect(states).toEqual(expect.arrayContaining(path.through));
        expect(errors).toEqual(expect.arrayContaining(path.errors ?? []));
      }
    },
  );

  it("has announced each change of status to EventBridge, but for the one that was dropped", async () => {
    const dropped = await runs[PATHS.findIndex(({ cluster }) => cluster === "announce-compensation")];

    const failed = [];
    for (const name of await service.executionsOf("announce")) {
      if ((await service.historyOf("announce", name)).execution !== "succeeded") failed.push(name);
    }

    expect(failed).toEqual([dropped.name]);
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
