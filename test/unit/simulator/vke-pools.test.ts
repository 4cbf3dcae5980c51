import { describe, expect, it } from "vitest";
import { setUp } from "./set-up.ts";

function withWorkers(settings = {}) {
  const world = setUp({ world: { clusters: [{ id: "vke-demo", pools: [{ name: "workers", ...settings }] }] } });
  const target = { ClusterId: "vke-demo", Id: world.workers };
  return {
    ...world,
    target,
    update: (fields: object) => world.vke("UpdateNodePoolConfig", { ...target, ...fields }),
    listed: async () => (await world.vke("ListNodePools", { Filter: { Ids: [world.workers] } })).Items[0],
    members: () => world.simulator.state().instances.filter(({ pool }) => pool === "workers"),
  };
}

describe("a VKE pool", () => {
  it("buys machines for a higher count, and adds a delta once for one token", async () => {
    const { vke, target, update, listed, members, pass } = withWorkers();
    await update({ AutoScaling: { DesiredReplicas: 2 } });
    for (const _attempt of [1, 2]) await vke("ScaleNodePool", { ...target, Count: 1, ClientToken: "once" });
    expect((await listed()).Status.Phase).toBe("Scaling");
    expect((await vke("ListClusters")).Items[0].Status.Phase).toBe("Updating");
    pass(300);

    expect(await listed()).toMatchObject({ Status: { Phase: "Running" }, NodeStatistics: { RunningCount: 3 } });
    expect(members().map(({ bought, diskWipes }) => [bought, diskWipes])).toEqual(Array(3).fill([true, 0]));
  });

  it("destroys handed-over machines first for a lower count", async () => {
    const { simulator, machines, update, members, pass } = withWorkers();
    const [handedOver] = machines({ pool: "workers" });
    await update({ AutoScaling: { DesiredReplicas: 2 } });
    pass(300);
    await update({ AutoScaling: { DesiredReplicas: 1 } });
    pass(60);

    expect(simulator.instance(handedOver).exists).toBe(false);
    expect(members()).toMatchObject([{ bought: true }]);
  });

  it("is Running with ScalingFailed when the stock runs out", async () => {
    const { update, listed, pass } = withWorkers({ supply: { machines: 1 }, boughtBehaviour: "init-fails" });
    await update({ AutoScaling: { DesiredReplicas: 3 } });
    pass(300);
    expect(await listed()).toMatchObject({
      Status: { Phase: "Running", Conditions: [{ Type: "ScalingFailed" }, { Type: "StockOut" }] },
      AutoScaling: { DesiredReplicas: 3 },
      NodeStatistics: { TotalCount: 1, FailedCount: 1 },
    });
  });

  it("replaces a machine that vanishes, unless it is the default pool", () => {
    const { simulator, machines, members } = withWorkers();
    for (const pool of ["workers", "vke-default-nodepool"]) simulator.destroyInstance(machines({ pool })[0]);
    expect(members()).toMatchObject([{ bought: true, phase: "creating" }]);
    expect(simulator.pool("vke-demo", "vke-default-nodepool")).toMatchObject({ desired: 0, members: new Set() });
  });

  it("refuses a count outside the autoscaler's bounds, and any count for the default pool", async () => {
    const { simulator, update } = withWorkers({ autoscaling: { enabled: true, max: 3 } });
    const AutoScaling = { DesiredReplicas: 4 };
    const Id = simulator.pool("vke-demo", "vke-default-nodepool").id;
    expect((await update({ AutoScaling })).code).toBe("Mismatch.Replicas");
    expect((await update({ AutoScaling, Id })).code).toBe("UpdateNotAllowed.AutoScaling");
  });

  it.each([
    [true, "pool", [{ key: "pool", effect: "NoSchedule" }]],
    [false, "mine", undefined],
  ])("with sync %s, leaves its own label as %s and other labels alone", async (sync, tier, taints) => {
    const settings = { sync, labels: { tier: "pool" }, taints: [{ key: "pool" }] };
    const { simulator, machines, kubernetesClient, pass } = withWorkers(settings);
    const [id] = machines({ pool: "workers" });
    const patch = { metadata: { labels: { tier: "mine", extra: "mine" } }, spec: { taints: [] } };
    await kubernetesClient()("PATCH", `/api/v1/nodes/${simulator.instance(id).node.metadata.name}`, patch);
    pass(60);

    const { metadata, spec } = simulator.instance(id).node;
    expect(metadata.labels).toMatchObject({ tier, extra: "mine" });
    expect(spec.taints).toEqual(taints);
  });

  it("is made as the default pool once, and only with a login", async () => {
    const { vke, join, machines } = setUp({ world: { clusters: [{ id: "bare", cloud: "vke", defaultPool: false }] } });
    const ids = machines({ cluster: "bare" });
    const create = (Login: object) =>
      vke("CreateDefaultNodePool", { ClusterId: "bare", NodeConfig: { Security: { Login } } });

    expect(await join(ids, { ClusterId: "bare" })).toEqual({ status: 404, code: "NotFound.DefaultNodePool" });
    expect((await create({})).status).toBe(400);
    expect((await create({ SshKeyPairName: "unknown" })).status).toBe(404);
    expect((await create({ SshKeyPairName: "demo" })).status).toBe(200);
    expect(await create({ SshKeyPairName: "demo" })).toEqual({ status: 409, code: "AlreadyExists.DefaultNodePool" });
    expect((await join(ids, { ClusterId: "bare" })).status).toBe(200);
  });
});
