import { describe, expect, it } from "vitest";
import { parseConfig } from "../../../lib/core/config/config.ts";
import { LostReply } from "../../../simulator/index.ts";
import { setUp } from "./set-up.ts";

describe("the simulator's time", () => {
  async function joinSeconds(options, pollEverySeconds: number) {
    const { simulator, machines, join, vke, pass } = setUp(options);
    const ids = machines({ count: 5 });
    await join(ids);
    simulator.setFaults({ throttle: 0.5 });
    for (let waited = 0; waited < 300; waited += pollEverySeconds) {
      await vke("ListNodes");
      pass(pollEverySeconds);
    }
    return ids.map((id) => simulator.instance(id)).map(({ attachedAt, runningAt }) => (runningAt - attachedAt) / 1000);
  }

  it("depends on the seed, and not on how often a client calls", async () => {
    const rarely = await joinSeconds({ seed: 7 }, 300);
    expect(await joinSeconds({ seed: 7 }, 5)).toEqual(rarely);
    expect(await joinSeconds({ seed: 8 }, 300)).not.toEqual(rarely);
  });

  it("follows the timing given, shortened by the speed", async () => {
    expect(await joinSeconds({ speed: 10, timing: { joinSeconds: [50, 50] } }, 300)).toEqual([5, 5, 5, 5, 5]);
  });
});

describe("faults", () => {
  it.each([
    ["throttle", 429],
    ["serverError", 500],
  ])("of the kind %s take no effect", async (fault, status) => {
    const { simulator, machines, join, control } = setUp();
    const ids = machines();
    await control("POST", "/sim/faults", { [fault]: 1 });
    expect((await join(ids)).status).toBe(status);
    expect(simulator.instance(ids[0]).diskWipes).toBe(0);
  });

  it("lose a reply as a broken connection or a 504, after the call has taken effect", async () => {
    const { simulator, machines, join } = setUp();
    const ids = machines({ count: 20 });
    simulator.setFaults({ lostReply: 1 });
    const outcomes = await Promise.all(
      ids.map((id) =>
        join([id]).then(
          ({ status }) => status,
          (error) => error.constructor,
        ),
      ),
    );

    expect(new Set(outcomes)).toEqual(new Set([504, LostReply]));
    expect(ids.map((id) => simulator.instance(id).diskWipes)).toEqual(Array(20).fill(1));
    expect(simulator.state()).toMatchObject({ cloudCalls: 20, callsByAction: { CreateNodes: 20 } });
  });

  it("hold a whole account to its rate limit", async () => {
    const { simulator, vke, ecs, pass } = setUp({ rateLimit: 2 });
    const statuses = async () =>
      [await vke("ListNodes"), await ecs("DescribeInstances"), await vke("ListClusters")].map(({ status }) => status);
    expect(await statuses()).toEqual([200, 200, 429]);
    pass(0.5);
    expect(await statuses()).toEqual([200, 429, 429]);
    expect(simulator.state().throttledCalls).toBe(3);
  });
});

describe("a world", () => {
  it("adds clusters, pools and members under the ids given, and Muster accepts its config", async () => {
    const { simulator, row } = setUp({
      world: {
        clusters: [{ id: "c-1", name: "prod", cloud: "vke", pools: [{ id: "p-1", name: "gpu", labels: { a: "b" } }] }],
        machines: [{ cluster: "prod", pool: "gpu", ids: ["i-1"], nodeIds: ["n-1"] }],
      },
    });
    expect(await row("i-1")).toMatchObject({ Id: "n-1", ClusterId: "c-1", NodePoolId: "p-1" });
    expect(simulator.instance("i-1")).toMatchObject({ diskWipes: 0, node: { metadata: { labels: { a: "b" } } } });
    expect(simulator.config().clusters.prod).toMatchObject({ account: "vke", id: "c-1" });
    expect(() => parseConfig(simulator.config(), "The config")).not.toThrow();
  });

  it.each([
    [{ machines: [{ cluster: "vke-demo", behaviour: "broken" }] }, /machines\[0\]\.behaviour: .*"healthy"/],
    [{ machines: [{ cluster: "vke-demo" }, { cluster: "vke" }] }, /machines\[1\]\.cluster: there is no "vke"; use/],
    [{ machines: [{ cluster: "vke-demo", ids: ["i-1", "i-1"] }] }, /machines\[0\]\.ids: "i-1" is already in use/],
    [{ clusters: [{ id: "c-1" }] }, /clusters\[0\]\.cloud: .* needs one of .*vke/],
    [{ clusters: [{ id: "c-1", cloud: "vke", name: "vke-demo" }] }, /clusters\[0\]\.name: another cluster/],
    [{ clusters: [{ id: "vke-demo", pools: [{ name: "system" }] }] }, /clusters\[0\]\.pools\[0\]\.name: .* has nodes/],
    [{ clusters: [{ id: "c-1", cloud: "vke", name: "emr-demo" }] }, /clusters\[0\]\.name: another cluster/],
    [{ clusters: [{ id: "vke-demo", nodeLimit: 3 }] }, /clusters\[0\]\.nodeLimit: .* takes only pools/],
    [{ machines: [{ cluster: "vke-demo", nodeIds: ["n-1"] }] }, /machines\[0\]\.nodeIds: only members/],
    [{ cluster: [] }, /Unrecognized key: "cluster"/],
  ])("names the place of the fault in %j", (world, message) => {
    expect(() => setUp({ world })).toThrow(message);
  });
});

describe("the /sim routes", () => {
  it("make free machines, pods and budgets, and show the state", async () => {
    const { simulator, control } = setUp();
    const cluster = "vke-demo";
    const { ids } = (await control("POST", "/sim/instances", { cluster, count: 2, behaviour: "init-fails" })).json;
    await control("POST", "/sim/destroy", { id: ids[1] });
    await control("POST", "/sim/pods", { cluster, name: "web" });

    expect(
      (await control("POST", "/sim/budgets", { cluster, name: "all", selector: {}, minAvailable: 1 })).status,
    ).toBe(200);
    expect(simulator.kubernetes(cluster).pods()).toMatchObject([{ status: { phase: "Running" } }]);
    const { cloudCalls, instances } = (await control("GET", "/sim/state")).json;
    expect(cloudCalls).toBe(0);
    expect(instances.slice(-2)).toMatchObject([
      { id: ids[0], cluster, exists: true, diskWipes: 0, pool: null, node: null },
      { id: ids[1], exists: false },
    ]);
  });

  it.each([
    ["/sim/instances", { cluster: "vke-demo", count: 1e9 }, /^count: /],
    ["/sim/faults", { throttle: 50 }, /^throttle: /],
    ["/sim/behaviour", { id: "i-no", behaviour: "healthy" }, /^id: /],
    ["/sim/pods", { cluster: "vke-demo", node: "i-1" }, /^node: /],
    ["/sim/budgets", { cluster: "vke-demo", name: "b", selector: {} }, /^minAvailable: /],
  ])("refuse %s %j, naming the field", async (path, body, message) => {
    const { status, json } = await setUp().control("POST", path, body);
    expect(status).toBe(400);
    expect(json.message).toMatch(message);
  });
});
