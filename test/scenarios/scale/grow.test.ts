import { describe, expect, it } from "vitest";
import {
  CLUSTERS,
  CONSENT,
  errorCodes,
  expectFree,
  expectInService,
  expectUntouched,
  join,
  outcomes,
  start,
} from "../../support/scenario.ts";
import { everBought, existing, expectSize, idsOf, ownMachines, scale, startQuickly } from "./set-up.ts";

describe.each(CLUSTERS)("growing a pool on %s", (cluster) => {
  it("buys nodes without any consent, and lets pods onto each only once it is labelled and tainted", async () => {
    const muster = start();
    const plan = await muster.ask("POST", "/v1/plans", scale(cluster, { size: 3 }));
    expect(plan).toMatchObject({ size: { from: 0, to: 3 }, unnamedCount: 3, consents: [], targets: [] });

    const accepted = await muster.submit(scale(cluster, { size: 3, planDigest: plan.planDigest }));
    await muster.until(() => everBought(muster, cluster).some(({ releasedAt }) => releasedAt !== null));
    for (const { id } of everBought(muster, cluster).filter(({ releasedAt }) => releasedAt !== null)) {
      expectInService(muster, id, 0);
    }
    const operation = await muster.ended(accepted);

    expect(operation).toMatchObject({ status: "succeeded", size: { from: 0, to: 3 }, outcomes: { succeeded: 3 } });
    for (const id of idsOf(operation)) expectInService(muster, id, 0);
    expectSize(muster, cluster, 3);
    expect(muster.statesOf(operation)).toEqual(expect.arrayContaining(["BuyNodes", "AdoptNodes", "SettleSize"]));
  });

  it("joins only as many standby machines as it needs, and then buys the rest if it may", async () => {
    const muster = startQuickly();
    const standby = await ownMachines(muster, cluster, 2);
    const [first = "", second = ""] = standby;

    expect((await muster.run(scale(cluster, { size: 1, standby, ...CONSENT }))).status).toBe("succeeded");
    expectInService(muster, first);
    expectUntouched(muster, second);

    const without = await muster.run(scale(cluster, { size: 3, standby, ...CONSENT }));
    expect(without).toMatchObject({ status: "partial", error: { code: "shortfall" } });
    expect(everBought(muster, cluster)).toEqual([]);

    expect((await muster.run(scale(cluster, { size: 3, standby, buy: true }))).status).toBe("succeeded");
    for (const id of standby) expectInService(muster, id);
    expectSize(muster, cluster, 3);
  });

  it("buys a machine in place of a standby one that fails, but not of one that lacks consent", async () => {
    const muster = startQuickly();
    const standby = await ownMachines(muster, cluster, 1, { behaviour: "init-fails" });

    const unconsented = await muster.run(scale(cluster, { size: 1, standby, buy: true }));
    expect([unconsented.status, ...errorCodes(unconsented)]).toEqual(["failed", "consent-required"]);
    expectSize(muster, cluster, 0);

    const operation = await muster.run(scale(cluster, { size: 1, standby, buy: true, ...CONSENT }));
    expect(operation).toMatchObject({ status: "partial", outcomes: { succeeded: 1, "rolled-back": 1 } });
    expectFree(muster, standby[0] ?? "");
    expectSize(muster, cluster, 1);
  });

  it("releases bought nodes that fail, and no other", async () => {
    const muster = startQuickly();
    const own = await ownMachines(muster, cluster, 1);
    await muster.run(join(cluster, own));
    muster.simulator.pool(cluster, "workers").boughtBehaviour = "init-fails";

    const operation = await muster.run(scale(cluster, { by: 2 }));

    expect(operation).toMatchObject({ status: "failed", error: { code: "shortfall" } });
    expect(outcomes(operation)).toEqual(["rolled-back", "rolled-back"]);
    expect(existing(muster, [...own, ...idsOf(operation)])).toEqual(own);
    expectSize(muster, cluster, 1);
  });

  it("reports a shortfall in the cloud's words, buys nothing later, and on a retry adds only what is missing", async () => {
    const muster = startQuickly();
    const pool = muster.simulator.pool(cluster, "workers");
    pool.supply = { machines: 1, limit: "stock" };

    const operation = await muster.run(scale(cluster, { by: 3 }));

    expect(operation).toMatchObject({ status: "partial", error: { code: "shortfall" }, outcomes: { succeeded: 1 } });
    expect(operation.error?.message).toMatch(/has 1 node, not 3.*sold out/);
    pool.supply = undefined;
    await muster.wait(600);
    expectSize(muster, cluster, 1);

    const retry = await muster.ended(await muster.ask("POST", `/v1/operations/${operation.id}/retry`, {}));
    expect(retry).toMatchObject({ status: "succeeded", size: { from: 1, to: 3 } });
    expectSize(muster, cluster, 3);
  });

  it("takes a shortfall back from a pool with the user's machine in it only where the cloud can lock that", async () => {
    const muster = startQuickly();
    const standby = await ownMachines(muster, cluster, 1);
    const pool = muster.simulator.pool(cluster, "workers");
    pool.supply = { machines: 0, limit: "quota" };

    const operation = await muster.run(scale(cluster, { size: 2, standby, buy: true, ...CONSENT }));

    expectInService(muster, standby[0] ?? "");
    const leftovers = operation.targets.flatMap(({ leftovers = [] }) => leftovers.map(({ code }) => code));
    expect([operation.status, pool.desired, leftovers]).toEqual(
      cluster === "cce-demo" ? ["partial", 1, []] : ["needs-attention", 2, ["pool-will-buy"]],
    );
  });

  it("changes nothing when the pool has its size already", async () => {
    const muster = startQuickly();
    await ownMachines(muster, cluster, 2, { pool: "workers" });
    const before = muster.simulator.state();

    const operation = await muster.run(scale(cluster, { size: 2 }));

    expect(operation).toMatchObject({ status: "succeeded", targets: [] });
    const { instances, pools, callsByAction } = muster.simulator.state();
    expect({ instances, pools }).toEqual({ instances: before.instances, pools: before.pools });
    expect(Object.keys(callsByAction).filter((action) => /Scale|Modify|Update/.test(action))).toEqual([]);
  });

  it("makes the size an autoscaled pool's minimum, removes nothing there, and refuses standby", async () => {
    const muster = startQuickly();
    const pool = muster.simulator.pool(cluster, "workers");
    pool.autoscaling = { enabled: true, min: 0, max: 5 };

    const grown = await muster.run(scale(cluster, { size: 2 }));
    expect(grown.status).toBe("succeeded");
    expect(grown.warnings.join()).toContain("2 becomes its minimum");
    for (const { id } of everBought(muster, cluster)) expectInService(muster, id, 0);

    expect((await muster.run(scale(cluster, { size: 1 }))).status).toBe("succeeded");
    expect([pool.autoscaling, pool.members.size]).toEqual([{ enabled: true, min: 1, max: 5 }, 2]);

    const standby = await ownMachines(muster, cluster, 1);
    expect((await muster.run(scale(cluster, { size: 3, standby }))).error?.code).toBe("pool-autoscaled");
    expect((await muster.run(scale(cluster, { size: 6 }))).error?.code).toBe("out-of-bounds");
  });

  it("says that an autoscaled pool will go on buying when the cloud cannot meet its new minimum", async () => {
    const muster = startQuickly();
    const pool = muster.simulator.pool(cluster, "workers");
    pool.autoscaling = { enabled: true, min: 0, max: 5 };
    pool.supply = { machines: 1, limit: "stock" };

    const operation = await muster.run(scale(cluster, { size: 2 }));

    expect([pool.autoscaling.min, pool.members.size]).toEqual([2, 1]);
    expect(operation).toMatchObject({ status: "needs-attention", error: { code: "shortfall" } });
    expect(operation.targets.flatMap(({ leftovers = [] }) => leftovers)).toMatchObject([
      { code: "pool-will-buy", message: expect.stringContaining("Lower its minimum") },
    ]);
  });
});
