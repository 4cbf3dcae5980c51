import { expect, test } from "vitest";
import type { Harness } from "../../support/harness.ts";
import { addMachine, join, start } from "../../support/scenario.ts";
import { actions, apply, destroy, fileText, outcomesOf, plan, succeed } from "./templates.ts";

const REPORTS = fileText("examples/templates/cluster.aos.yaml");
const DEMO = fileText("test/data/examples/cce-cluster.aos.yaml");
const DEMO_INPUTS = { parameters: { "vpc-id": "vpc-demo", "subnet-id": "subnet-demo", "key-name": "demo" } };

/** By the simulator's own account: the clusters beside the demo's, and the servers bought for them that still exist. */
function made({ simulator }: Harness) {
  const clusters = simulator.model.clustersOn("cce").filter(({ id }) => id !== "cce-demo");
  const servers = simulator
    .state()
    .instances.filter((each) => each.exists && each.bought && !each.cluster.endsWith("-demo"));
  return { clusters: clusters.length, servers: servers.length };
}

test.each([
  ["cluster.aos.yaml", apply("cce", REPORTS)],
  ["cce-cluster.aos.yaml", apply("cce", DEMO, DEMO_INPUTS)],
])("%s is planned, applied, applied again with no change, and destroyed", async (_name, request) => {
  const muster = start();
  expect(actions(await plan(muster, request))).toEqual({ cluster: "create", workers: "create" });
  await succeed(muster, request);
  expect(made(muster)).toEqual({ clusters: 1, servers: 2 });
  const { outputs } = await muster.ask("GET", "/v1/stacks/shop");
  expect(muster.simulator.pool(outputs["cluster-id"], "workers").counts.running).toBe(2);

  expect(actions(await plan(muster, request))).toEqual({ cluster: "none", workers: "none" });
  await succeed(muster, { kind: "destroy", stack: "shop" });
  expect(made(muster)).toEqual({ clusters: 0, servers: 0 });
});

test.each(["lostReply", "throttle"] as const)(
  "a write that lands in spite of a %s is not made twice",
  async (fault) => {
    const muster = start({ world: { switches: ["cce-throttled-writes-land"] } });
    const writes = ["CreateCluster", "CreateNodePool", "DeleteNodePool", "DeleteCluster"];
    for (const action of writes) muster.simulator.failNext(action, fault);

    await succeed(muster, apply("cce", DEMO, DEMO_INPUTS));
    expect(made(muster)).toEqual({ clusters: 1, servers: 2 });
    await succeed(muster, destroy());
    expect(made(muster)).toEqual({ clusters: 0, servers: 0 });
    expect(muster.simulator.state().callsByAction).toMatchObject({ CreateCluster: 1, CreateNodePool: 1 });
  },
);

test("a pool that sells out is undone with its cluster, and no server is left", async () => {
  const muster = start({ world: { switches: ["cce-new-pools-sell-out"] } });
  const operation = await muster.run(apply("cce", REPORTS));
  expect(outcomesOf(operation)).toEqual({ cluster: "rolled-back", workers: "rolled-back" });
  expect(made(muster)).toEqual({ clusters: 0, servers: 0 });
});

test("a pool grows, and shrinks below the nodes that it was made with", async () => {
  const muster = start();
  for (const nodes of [2, 3, 1]) {
    await succeed(muster, apply("cce", REPORTS, { parameters: { nodes } }));
    expect(made(muster).servers).toBe(nodes);
  }
});

test("a new label reaches a pool's nodes, and the pool keeps them", async () => {
  const muster = start();
  await succeed(muster, apply("cce", REPORTS));
  await succeed(muster, apply("cce", REPORTS.replace("team: reports", "team: audit")));
  const nodes = muster.simulator.state().instances.filter(({ pool }) => pool === "workers");
  expect(nodes.map(({ node }) => node?.metadata.labels.team)).toEqual(["audit", "audit"]);
});

test("a machine that somebody attaches while the pool is being made is never taken for a bought one", async () => {
  const muster = start();
  const operation = await muster.submit(apply("cce", REPORTS));
  await muster.until(() => made(muster).servers > 0);
  const [cluster] = muster.simulator.model.clustersOn("cce").filter(({ id }) => id !== "cce-demo");
  const own = addMachine(muster, cluster.id, { pool: "workers" });
  await muster.ended(operation);
  await succeed(muster, destroy());

  expect(muster.simulator.instance(own)).toMatchObject({ exists: true, pool: null });
});

test("a destroy keeps a machine that was joined, and releases those that the pool bought", async () => {
  const muster = start({
    config: (config) => Object.assign(config, { stackClusters: { eligible: "any", keyPair: "demo" } }),
  });
  await succeed(muster, apply("cce", REPORTS));
  const cluster = (await muster.ask("GET", "/v1/stacks/shop")).outputs["cluster-id"];
  const own = addMachine(muster, cluster, { instanceType: "c7.large.2" });
  await succeed(muster, join(cluster, [own], { kubernetesConfig: {} }));
  await succeed(muster, destroy());

  expect(muster.simulator.instance(own)).toMatchObject({ exists: true, pool: null });
  expect(made(muster)).toEqual({ clusters: 0, servers: 0 });
});

test("the built-in inputs come from the account", async () => {
  const muster = start({ config: ({ accounts }) => Object.assign(accounts.cce, { domainId: "d-1", userId: "u-1" }) });
  const inputs = ["Region", "DomainId", "UserId"].map((name) => `{ get_input: HuaweiCloud.${name} }`);
  await succeed(muster, apply("cce", `${REPORTS}  who:\n    value: { concat: [${inputs.join(", /, ")}] }\n`));
  expect((await muster.ask("GET", "/v1/stacks/shop")).outputs.who).toBe("ap-southeast-1/d-1/u-1");
});
