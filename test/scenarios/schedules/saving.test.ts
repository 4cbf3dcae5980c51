import { describe, expect, it } from "vitest";
import { start } from "../../support/scenario.ts";
import { operationsOf, PATH, save, schedule } from "./set-up.ts";

describe("saving a schedule", () => {
  it("changes nothing by itself, and echoes the zone with the next firings", async () => {
    const harness = start();
    const saved = await save(harness, schedule({ "08:00": 10, "20:00": 2 }, { timezone: "Asia/Shanghai" }));
    expect(saved).toMatchObject({
      status: "active",
      timezone: "Asia/Shanghai",
      current: { at: "2027-03-01T00:00:00.000Z", size: 10 },
      next: { at: "2027-03-01T12:00:00.000Z", size: 2 },
    });
    await harness.wait(3600);
    expect(await operationsOf(harness)).toEqual([]);
  });

  it("lists firings from any time, in pages", async () => {
    const harness = start();
    await save(harness, schedule({ "08:00": 10, "20:00": 2 }));
    const page = await harness.ask("GET", `${PATH}/firings?from=2030-01-01T16:00:00+08:00&count=1`);
    expect(page.items).toEqual([{ at: "2030-01-01T08:00:00.000Z", size: 10 }]);
    const { items } = await harness.ask("GET", `${PATH}/firings?count=1&next=${page.next}`);
    expect(items).toEqual([{ at: "2030-01-01T20:00:00.000Z", size: 2 }]);
    expect((await harness.call("GET", `${PATH}/firings?from=tomorrow`)).status).toBe(422);
  });

  it.each([
    [{ nodePoolId: "wrokers" }, "nodePoolId", /did you mean "workers"/],
    [{ clusterId: "vke-dmeo" }, "clusterId", /did you mean "vke-demo"/],
    [schedule({ "09:00": 2, "10:00": 9 }), "rules[1].size", /above clusters.vke-demo.pools.workers.max/],
  ])("refuses %j", async (change, path, message) => {
    const harness = start({
      config: (config) => Object.assign(config.clusters["vke-demo"], { pools: { workers: { max: 8 } } }),
    });
    const { status, body } = await harness.call("PUT", PATH, schedule({ "09:00": 1 }, change));
    expect([status, body.errors]).toEqual([422, [{ path, message: expect.stringMatching(message) }]]);
  });

  it("warns of each step between firings that the pool's maxStep would refuse", async () => {
    const harness = start({
      config: (config) => Object.assign(config.clusters["vke-demo"], { pools: { workers: { maxStep: 3 } } }),
    });
    const { warnings } = await save(harness, schedule({ "08:00": 3, "12:00": 6, "20:00": 1 }));
    expect(warnings.filter((warning: string) => warning.startsWith("A firing"))).toEqual([
      "A firing would be refused: The step from 6 to 1 is larger than clusters.vke-demo.pools.workers.maxStep, which is 3.",
    ]);
  });

  it("gives a pool one schedule, however it is named, until that one is deleted or moved", async () => {
    const harness = start();
    const { items: pools } = await harness.ask("GET", "/v1/clusters/vke-demo/pools");
    const byId = schedule(
      { "09:00": 1 },
      { nodePoolId: pools.find(({ name }: { name: string }) => name === "workers").id },
    );
    await save(harness, schedule({ "09:00": 1 }));
    const rival = await harness.call("PUT", "/v1/schedules/rival", byId);
    expect([rival.status, rival.body.detail]).toEqual([409, expect.stringContaining("has the schedule shifts")]);

    await save(harness, schedule({ "09:00": 1 }, { clusterId: "ack-demo" }));
    await harness.ask("PUT", "/v1/schedules/rival", byId);
    await harness.ask("DELETE", "/v1/schedules/rival");
    expect(await save(harness, byId)).toMatchObject({ cluster: "vke-demo", pool: "workers" });
  });

  it("lets one of two simultaneous saves have the pool", async () => {
    const harness = start();
    const headers = { authorization: "Bearer operator" };
    const body = JSON.stringify(schedule({ "09:00": 1 }));
    const saves = ["one", "two"].map((name) =>
      harness.api.request(`/v1/schedules/${name}`, { method: "PUT", headers, body }),
    );
    const replies = await harness.settle(Promise.all(saves));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  });

  it("keeps a script out of the record and the reply, and for admins", async () => {
    const harness = start();
    const initializeScript = Buffer.from("echo hunter2").toString("base64");
    const definition = schedule({ "09:00": 1 }, { initializeScript });
    expect((await harness.call("PUT", PATH, definition, { token: "operator" })).status).toBe(403);
    const saved = await save(harness, definition);
    expect(saved.definition.initializeScript).toMatch(/^sha256:/);
    expect(JSON.stringify([saved, harness.store.items()])).not.toContain(initializeScript);
    expect((await save(harness, saved.definition)).version).toBe(saved.version);

    await harness.ask("POST", `${PATH}/pause`, undefined, { token: "operator" });
    expect((await harness.call("POST", `${PATH}/resume`, undefined, { token: "operator" })).status).toBe(403);
  });

  it("hides a schedule from those who may not use its cluster, and lets viewers only look", async () => {
    const harness = start();
    await save(harness, schedule({ "09:00": 1 }, { clusterId: "ack-demo" }));
    const statusOf = async (token: string, method: string, path = PATH, body?: object) =>
      (await harness.call(method, path, body, { token })).status;
    expect(await statusOf("vke-operator", "GET")).toBe(404);
    expect(await statusOf("vke-operator", "DELETE")).toBe(404);
    expect(await statusOf("vke-operator", "PUT", PATH, schedule({ "09:00": 1 }))).toBe(409);
    expect((await harness.ask("GET", "/v1/schedules", undefined, { token: "vke-operator" })).items).toEqual([]);
    expect((await harness.ask("GET", "/v1/schedules", undefined, { token: "viewer" })).items).toHaveLength(1);
    expect(await statusOf("viewer", "POST", `${PATH}/pause`)).toBe(403);
  });
});
