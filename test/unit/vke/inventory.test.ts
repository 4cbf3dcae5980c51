import { describe, expect, it } from "vitest";
import { DEFAULT_POOL, setUp } from "./set-up.ts";

describe("looking things up", () => {
  it("reads a cluster and its pools", async () => {
    const { cloud, simulator, pool } = setUp();
    const taints = [{ key: "gpu", effect: "NoExecute" as const }];
    const autoscaling = { enabled: true, min: 0, max: 5 };
    simulator.addPool("vke-demo", { name: "gpu", labels: { team: "ml" }, taints, autoscaling, sync: false });

    expect(await cloud.getCluster("vke-demo")).toMatchObject({ health: "ready", networkId: "vpc-demo" });
    expect(await cloud.getCluster("absent")).toBeUndefined();
    expect(await pool(DEFAULT_POOL)).toMatchObject({ isDefault: true, desiredSize: undefined });
    expect(await pool("system")).toMatchObject({ isDefault: false, size: 1, desiredSize: 1, resetsOwnKeys: true });
    expect(await pool("gpu")).toMatchObject({
      labels: [{ key: "team", value: "ml" }],
      taints: [{ key: "gpu", value: "", effect: "NoExecute" }],
      autoscaling: { min: 0, max: 5 },
      resetsOwnKeys: false,
    });
  });

  it("reads machines, and leaves out unknown ones", async () => {
    const { cloud, addMachines } = setUp();
    const [id] = addMachines({ status: "stopped", billing: "prepaid", tags: { team: "ml" } });
    expect(await cloud.getMachines([id, "i-absent", id])).toMatchObject([
      { id, isRunning: false, cloudState: "STOPPED", billing: "prepaid", networkId: "vpc-demo", tags: { team: "ml" } },
    ]);
  });

  it("finds only the machines in the network that carry every tag", async () => {
    const { cloud, addMachines } = setUp();
    const many = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`标签 ${index}`, "a&b"]));
    const tags = { bare: "", ...many };
    const [id] = addMachines({ tags });
    addMachines({ tags, vpc: "vpc-other" });
    addMachines({ tags: { ...tags, bare: "set" } });
    addMachines({ tags: { ...tags, "标签 9": "other" } });
    expect(await cloud.findMachines("vpc-demo", tags)).toMatchObject([{ id }]);
  });

  it("takes one call for each hundred, and misses none", async () => {
    const { cloud, addMachines, calls } = setUp();
    const ids = addMachines({ count: 299, pool: "workers" });
    expect(await cloud.getMachines(ids)).toHaveLength(299);
    expect(await cloud.findMachines("vpc-demo", { muster: "eligible" })).toHaveLength(299);
    expect(await cloud.listMembers("vke-demo", ids)).toHaveLength(299);
    expect(await cloud.listMembers("vke-demo")).toHaveLength(300);
    expect([calls("DescribeInstances"), calls("ListNodes")]).toEqual([6, 6]);
  });

  it("matches nothing for an empty list, which the cloud would read as everything", async () => {
    const { cloud } = setUp();
    expect(await cloud.getMachines([])).toEqual([]);
    expect(await cloud.listMembers("vke-demo", [])).toEqual([]);
  });

  it("gives only the members that were asked for, even if the cloud ignores the filter", async () => {
    const { cloud, simulator, transport, addMachines } = setUp();
    const [id] = addMachines({ count: 2, pool: "workers" });
    await cloud.listMembers("vke-demo");
    const [unfiltered] = transport.mock.lastCall ?? expect.unreachable();
    transport.mockImplementation(() => simulator.handle(unfiltered));
    expect(await cloud.listMembers("vke-demo", [id])).toMatchObject([{ instanceId: id }]);
  });

  it("finds a machine's membership of another cluster", async () => {
    const { cloud, addMachines } = setUp({ clusters: [{ id: "other", cloud: "vke", pools: [{ name: "batch" }] }] });
    const [taken] = addMachines({ cluster: "other", pool: "batch" });
    const machines = await cloud.getMachines([taken, ...addMachines()]);
    const cluster = (await cloud.getCluster("vke-demo")) ?? expect.unreachable();
    expect(await cloud.findMemberships(cluster, machines)).toMatchObject([{ instanceId: taken, clusterId: "other" }]);
    expect(await cloud.listMembers("vke-demo", [taken])).toEqual([]);
  });
});

describe("states", () => {
  const forced = (state: string) => ({ phase: state.split("/")[0] ?? "", conditions: state.split("/")[1]?.split(",") });
  const says = (words: string) => expect.stringContaining(words);

  it.each([
    ["Running/Unschedulable", { phase: "Running", reason: undefined, canDetach: true }],
    ["Creating/Progressing", { phase: "Creating", reason: says("being set up"), canDetach: false }],
    ["Updating/ClusterVersionUpgrading", { phase: "Updating", reason: says("upgraded"), canDetach: false }],
    ["Deleting/Progressing", { phase: "Deleting", canDetach: false }],
    ["Failed/InitializeFailed", { phase: "Failed", reason: says("initialised"), canDetach: true, detachFailed: false }],
    ["Failed/InitilizeFailed", { reason: says("initialised") }],
    ["Failed/NotReady,Balance", { reason: expect.stringMatching(/kubelet.*arrears/) }],
    ["Failed/ResourceCleanupFailed", { canDetach: true, detachFailed: true }],
    ["Failed/Novel", { phase: "Failed", reason: "VKE reports Novel" }],
    ["Stopped", { phase: "Failed", canDetach: true }],
    ["Hibernating", { phase: "Unknown", reason: says("Hibernating"), canDetach: true }],
  ])("a node in %s", async (cloudState, expected) => {
    const { cloud, simulator, addMachines } = setUp();
    const [id] = addMachines({ pool: "workers" });
    simulator.forcePhase(id, forced(cloudState));
    expect(await cloud.listMembers("vke-demo", [id])).toMatchObject([{ cloudState, ...expected }]);
  });

  it.each([
    ["cluster", "Updating/Progressing,SyncingNodePool", "ready", ""],
    ["cluster", "Updating/ClusterVersionUpgrading", "busy", " (Kubernetes is being upgraded)"],
    ["cluster", "Starting", "busy", " (it is starting)"],
    ["cluster", "Stopped/Balance", "broken", " (the account is in arrears)"],
    ["cluster", "Deleting/Progressing", "broken", " (it is being removed)"],
    ["pool", "Scaling/Progressing", "ready", ""],
    ["pool", "Running/ScalingFailed", "ready", ""],
    ["pool", "Updating/Progressing", "busy", " (it is being updated)"],
    ["pool", "Failed/ClusterNotRunning", "broken", " (its cluster is not running)"],
    ["pool", "Novel", "busy", " (VKE reports the phase Novel)"],
  ])("a %s in %s is %s", async (kind, state, health, meaning) => {
    const { cloud, simulator, pool } = setUp();
    const workers = simulator.pool("vke-demo", "workers");
    (kind === "pool" ? workers : workers.cluster).forced = forced(state);
    const seen = kind === "pool" ? await pool("workers") : await cloud.getCluster("vke-demo");
    expect(seen).toMatchObject({ health, cloudState: state + meaning });
  });
});
