import { describe, expect, it } from "vitest";
import { secretHash, sha256 } from "../../../lib/core/hash.ts";
import { poolLocks } from "../../../lib/core/records/machines.ts";
import { operationKey, operations } from "../../../lib/core/records/operation.ts";
import type { Harness } from "../../support/harness.ts";
import { addMachine, expectFree, join, start } from "../../support/scenario.ts";
import { actions, apply, destroy, fileText, outcomesOf, plan, stackStateOf, succeed } from "./templates.ts";

const SHOP = fileText("examples/templates/cluster.ros.yaml");
const WITH_PASSWORD = fileText("test/data/examples/ack-cluster.ros.yaml");
const PASSWORD = "Example-Only-42!";

async function joinOwnMachine(harness: Harness) {
  const id = addMachine(harness, (await harness.ask("GET", "/v1/stacks/shop")).outputs.ClusterId);
  return { id, operation: await harness.run(join("shop-dev", [id], { nodePoolId: "web" })) };
}

describe("an apply", () => {
  it("is for admins of every cluster, on accounts that allow provisioning", async () => {
    const harness = start({
      config(config) {
        config.accounts.ack.allowProvisioning = false;
        config.tokens.push({ name: "narrow", hash: secretHash("narrow"), role: "admin", clusters: ["ack-demo"] });
      },
    });
    for (const token of ["operator", "narrow"])
      expect((await harness.call("POST", "/v1/operations", apply("ack", SHOP), { token })).status).toBe(403);
    const codes = Object.values(actions(await plan(harness, apply("ack", SHOP))));
    expect(new Set(codes)).toEqual(new Set(["provisioning-not-allowed"]));
  });

  it("answers a template's fault with its line and column", async () => {
    const { status, body } = await start().call("POST", "/v1/operations", apply("ack", SHOP.replace("/22", "/99")));
    expect(status).toBe(422);
    expect(body.errors[0].path).toMatch(/^line \d+, column \d+ .*CidrBlock/);
  });

  it("records and shows neither the template, nor a password, nor its plain hash, nor a kubeconfig", async () => {
    const written: unknown[] = [];
    const harness = start();
    for (const method of ["create", "replace"] as const) {
      const write = harness.store[method].bind(harness.store) as (collection: never, record: never) => never;
      harness.store[method] = ((collection: never, record: never) =>
        written.push(record) && write(collection, record)) as never;
    }
    const request = apply("ack", WITH_PASSWORD);
    const replies = [
      await plan(harness, request),
      await succeed(harness, request),
      await harness.ask("GET", "/v1/stacks/shop"),
    ];

    const seen = JSON.stringify([written, replies, harness.logs, [...harness.histories.values()]]);
    expect(seen).toContain("shop-staging");
    for (const secret of [PASSWORD, sha256(PASSWORD), "ROSTemplateFormatVersion", "client-key-data"])
      expect(seen).not.toContain(secret);
    expect([...harness.secrets.kept.values()]).toContain(PASSWORD);
  });

  it("is one operation for one key, and holds its stack against another", async () => {
    const harness = start();
    const keyed = { headers: { "idempotency-key": "k" } };
    const first = await harness.submit(apply("ack", SHOP), keyed);
    await harness.wait(10);
    expect((await harness.submit(apply("ack", SHOP), keyed)).id).toBe(first.id);
    const other = apply("ack", SHOP, { parameters: { Nodes: 3 } });
    expect((await harness.call("POST", "/v1/operations", other, keyed)).status).toBe(409);
    expect((await harness.run(destroy())).error?.code).toBe("stack-locked");
    expect((await harness.ended(first)).status).toBe("succeeded");
  });

  it("keeps what it made when TimeoutMins is up, as ROS does by default, and a retry carries on", async () => {
    const harness = start();
    const hasty = SHOP.replace(/DisableRollback: .*/, "TimeoutMins: 1");
    const first = await harness.run(apply("ack", hasty));
    expect(first.targets.find(({ id }) => id === "Cluster")).toMatchObject({
      outcome: "kept",
      error: { code: "timed-out" },
    });
    const { clusters } = stackStateOf(harness);

    await harness.wait(1800);
    const retry = await harness.ended(await harness.ask("POST", `/v1/operations/${first.id}/retry`));
    expect(outcomesOf(retry)).toMatchObject({ Vpc: "unchanged", Cluster: "succeeded" });
    expect(stackStateOf(harness).clusters).toEqual(clusters);
  });

  it("deletes only what is unfinished when it is cancelled, also after a restart", async () => {
    const harness = start();
    const { clusters } = stackStateOf(harness);
    const operation = await harness.submit(apply("ack", SHOP));
    await harness.until(() => harness.simulator.model.clusters.size > clusters.length);
    await harness.restart();
    await harness.ask("POST", `/v1/operations/${operation.id}/cancel`);

    expect(outcomesOf(await harness.ended(operation))).toMatchObject({
      Vpc: "succeeded",
      Cluster: "rolled-back",
      Web: "refused",
    });
    expect(stackStateOf(harness).clusters).toEqual(clusters);
  });

  it("scales a pool up and down through child operations", async () => {
    const harness = start();
    await succeed(harness, apply("ack", SHOP));
    for (const Nodes of [3, 1]) {
      const request = apply("ack", SHOP, { parameters: { Nodes } });
      const { warnings } = (await plan(harness, request)).targets.find(({ id }) => id === "Web") ?? {};
      expect(warnings?.some((warning) => warning.includes("are released"))).toBe(Nodes === 1);
      const { targets } = await succeed(harness, request);
      expect((await harness.operation(targets.find(({ id }) => id === "Web")?.childId ?? "")).kind).toBe("scale");
      expect(harness.simulator.state().pools.find(({ name }) => name === "web")?.size).toBe(Nodes);
    }
  });
});

describe("a cluster that a stack made", () => {
  it("takes no machine until the config says which", async () => {
    const harness = start({ config: (config) => delete config.stackClusters });
    await succeed(harness, apply("ack", SHOP));
    expect((await joinOwnMachine(harness)).operation.targets[0]?.error?.code).toBe("not-eligible");
  });

  it("gives back a handed-over machine before it goes, though that is its last node", async () => {
    const harness = start();
    await succeed(harness, apply("ack", SHOP, { parameters: { Nodes: 0 } }));
    const { id, operation } = await joinOwnMachine(harness);
    expect(operation.status).toBe("succeeded");
    expect((await plan(harness, destroy())).targets.find((target) => target.id === "Web")?.machines).toEqual([id]);

    await succeed(harness, destroy());
    expectFree(harness, id);
    expect((await harness.call("GET", "/v1/clusters/shop-dev/pools")).status).toBe(404);
  });
});

it("deletes no pool that has bought a machine since the plan of its destroy was confirmed", async () => {
  let beforeDeleting = () => {};
  const harness = start({
    handlers: (handlers) => ({
      ...handlers,
      deleteResources(event) {
        beforeDeleting();
        return handlers.deleteResources(event);
      },
    }),
  });
  await succeed(harness, apply("ack", SHOP));
  const { ClusterId } = (await harness.ask("GET", "/v1/stacks/shop")).outputs;
  let late = "";
  beforeDeleting = () => {
    late ||= addMachine(harness, ClusterId, { pool: "web", bought: true });
  };

  const { targets } = await harness.run(destroy({ planDigest: (await plan(harness, destroy())).planDigest }));

  expect(targets.find(({ id }) => id === "Web")).toMatchObject({ outcome: "refused", error: { code: "plan-changed" } });
  expect(harness.simulator.instance(late).exists).toBe(true);
});

it("keeps a pool closed that it has begun to empty, when it meets a claim that a join is about to withdraw", async () => {
  const harness = start();
  await succeed(harness, apply("ack", SHOP));
  await joinOwnMachine(harness);
  const { ClusterId } = (await harness.ask("GET", "/v1/stacks/shop")).outputs;
  const pool = `${ClusterId}/${harness.simulator.pool(ClusterId, "web").id}`;
  const rival = await harness.submit(join("vke-demo", [addMachine(harness, "vke-demo", { behaviour: "stuck" })]));
  const operation = await harness.submit(destroy());
  await harness.until(() => harness.simulator.state().callsByAction.RemoveNodePoolNodes > 0);

  const claim = await harness.store.create(poolLocks, { pool, mode: "shared", operationId: rival.id });
  await harness.wait(300);

  expect(JSON.stringify(await harness.ask("GET", `/v1/operations/${operation.id}`))).toContain(rival.id);
  expect(await harness.store.list(poolLocks, pool, "exclusive")).toMatchObject([{ operationId: operation.id }]);
  await harness.store.delete(poolLocks, claim);
  expect((await harness.ended(operation)).status).toBe("succeeded");
});

it("steps back from a pool that its record lists, as 0.1.0 wrote it, before it has won that pool", async () => {
  const harness = start();
  await succeed(harness, apply("ack", SHOP));
  const { ClusterId } = (await harness.ask("GET", "/v1/stacks/shop")).outputs;
  const pool = `${ClusterId}/${harness.simulator.pool(ClusterId, "web").id}`;
  const rival = await harness.submit(join("vke-demo", [addMachine(harness, "vke-demo", { behaviour: "stuck" })]));
  await harness.store.create(poolLocks, { pool, mode: "shared", operationId: rival.id });
  const { id } = await harness.submit(destroy());
  await harness.wait(60);
  const stored = await harness.store.get(operations, operationKey(id));
  const work = { ...stored.work, poolLocks: [{ pool, mode: "exclusive", operationId: id }] };
  await harness.store.replace(operations, { ...stored, work });

  await harness.wait(300);

  expect(JSON.stringify(await harness.ask("GET", `/v1/operations/${id}`))).toContain(rival.id);
  expect(await harness.store.list(poolLocks, pool, "exclusive")).toEqual([]);
});

it("an apply ends with its leftovers when its account leaves the config", async () => {
  let isDropped = false;
  const harness = start({
    config(config) {
      if (!isDropped) return;
      delete config.accounts.ack;
      config.clusters = {};
    },
  });
  const operation = await harness.submit(apply("ack", SHOP));
  await harness.wait(60);

  isDropped = true;
  await harness.restart();

  expect((await harness.ended(operation, 3)).status).toBe("needs-attention");
});
