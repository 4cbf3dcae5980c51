import { expect, test } from "vitest";
import { join, start } from "../../support/scenario.ts";
import { group, scale, startWith } from "./set-up.ts";

test("an EMR cluster is listed, with its groups as pools", async () => {
  const muster = start();
  const clusters = await muster.ask("GET", "/v1/clusters");
  const pools = await muster.ask("GET", "/v1/clusters/emr-demo/pools");

  expect(clusters.items).toContainEqual(expect.objectContaining({ name: "emr-demo", type: "emr", health: "ready" }));
  expect(pools.items).toMatchObject([
    { name: "core", groupType: "CORE", size: 2, cloudState: "RUNNING" },
    { name: "master", groupType: "MASTER", size: 1 },
    { name: "task", groupType: "TASK", size: 0 },
  ]);
});

test("a group's nodes are listed across pages, by its name, id or import id, without the deleted ones", async () => {
  const muster = startWith({ size: 230 });
  await muster.run(scale({ by: -10 }));
  const id = group(muster)?.id;

  for (const pool of ["task", id, `emr-demo|${id}`]) {
    const { items } = await muster.ask("GET", `/v1/clusters/emr-demo/nodes?pool=${encodeURIComponent(`${pool}`)}`);
    expect(items).toHaveLength(220);
    expect(items[0]).toMatchObject({ pool: "task", status: { phase: "Running", cloudState: "RUNNING" } });
  }
  const node = await muster.ask("GET", "/v1/clusters/emr-demo/nodes/master-node-1.emr-demo");
  expect(node.pool).toBe("master");
});

test.each([
  join("emr-demo", ["i-1"]),
  { kind: "remove", clusterId: "emr-demo", nodes: ["n"] },
  { kind: "configure", clusterId: "emr-demo", nodes: ["n"], removeLabels: ["a"] },
  { kind: "move", clusterId: "vke-demo", nodes: ["n"], to: { clusterId: "emr-demo", nodePoolId: "task" } },
])("a $kind is refused for want of Kubernetes", async (request) => {
  const { status, body } = await start().call("POST", "/v1/operations", request);
  expect([status, body.detail]).toEqual([422, expect.stringContaining("emr-demo is an EMR cluster")]);
});

test.each(["machines", "drift", "nodes?selector=a", "nodes/n/request"])("so is the look-up %s", async (path) => {
  const { status, body } = await start().call("GET", `/v1/clusters/emr-demo/${path}`);
  expect([status, body.detail]).toEqual([422, expect.stringContaining("emr-demo is an EMR cluster")]);
});

test.each([
  [{ eligible: "any" }, "eligible: does not apply"],
  [{ account: "ack" }, "type: emr needs a BytePlus or Volcengine account"],
])("the config refuses an EMR cluster with %j", (fields, message) => {
  expect(() => start({ config: (config) => Object.assign(config.clusters["emr-demo"], fields) })).toThrow(message);
});
