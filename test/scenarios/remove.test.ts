import { describe, expect, it } from "vitest";
import type { Harness } from "../support/harness.ts";
import {
  ALL_CLUSTERS,
  addMachine,
  CONSENT,
  errorCodes,
  expectFree,
  join,
  outcomes,
  start,
} from "../support/scenario.ts";

const VKE = "vke-demo";

function member(muster: Harness, cluster = VKE) {
  const id = addMachine(muster, cluster, { pool: "workers" });
  return { id, node: muster.simulator.instance(id).node?.metadata.name ?? "" };
}

function remove(clusterId: string, nodes: string[], drain: object = {}) {
  return { kind: "remove", clusterId, nodes, drain, ...CONSENT };
}

function protectedPod({ simulator }: Harness, node: string, cluster = VKE) {
  simulator.kubernetes(cluster).addPod({ name: "db-0", node, labels: { app: "db" } });
  simulator.kubernetes(cluster).addBudget({ name: "db-budget", selector: { app: "db" }, minAvailable: 1 });
}

describe.each(ALL_CLUSTERS)("a removal on %s", (cluster) => {
  it("drains first, skips what belongs to the node, and keeps the machine", async () => {
    const muster = start();
    const { id, node } = member(muster, cluster);
    const kubernetes = muster.simulator.kubernetes(cluster);
    kubernetes.addPod({ name: "web", node, terminationSeconds: 40 });
    kubernetes.addPod({ name: "agent", node, owner: "DaemonSet", emptyDir: true });
    kubernetes.addPod({ name: "static", node, owner: "mirror" });
    kubernetes.addPod({ name: "done", node, owner: "none", phase: "Succeeded" });

    const plan = await muster.ask("POST", "/v1/plans", remove(cluster, [node]));
    const operation = await muster.submit(remove(cluster, [node]));
    await muster.wait(30);
    expect(muster.simulator.instance(id)).toMatchObject({ phase: "running", node: { spec: { unschedulable: true } } });
    const ended = await muster.ended(operation);

    expect(plan.targets).toMatchObject([{ id, action: "remove", evicts: ["default/web"] }]);
    expect(ended).toMatchObject({ status: "succeeded", targets: [{ id, evicted: ["default/web"] }] });
    expectFree(muster, id);
    const reinstalls = plan.targets[0].erases.filter(({ disk }) => disk === "system").length;
    expect(muster.simulator.instance(id).diskWipes).toBe(reinstalls);
    expect(plan.consents.includes("confirmDiskWipe")).toBe(reinstalls > 0);
    expect(muster.simulator.pool(cluster, "workers")).toMatchObject({ desired: 0 });
  });

  it("names the pod and its budget while it waits, and at the deadline leaves the node as it found it", async () => {
    const muster = start();
    const { id, node } = member(muster, cluster);
    protectedPod(muster, node, cluster);
    const before = muster.simulator.instance(id).node;

    const operation = await muster.submit(remove(cluster, [id], { timeoutMinutes: 2 }));
    await muster.wait(60);
    const waiting = await muster.operation(operation.id);
    const ended = await muster.ended(operation);

    expect(waiting.targets).toMatchObject([
      { phase: "draining", waitingOn: expect.stringMatching(/default\/db-0.*db-budget/) },
    ]);
    expect(JSON.stringify(waiting)).not.toMatch(/throttl/i);
    expect(ended.targets).toMatchObject([
      { outcome: "rolled-back", error: { code: "drain-timed-out", message: expect.stringMatching(/db-0.*db-budget/) } },
    ]);
    const after = muster.simulator.instance(id);
    expect(after).toMatchObject({ pool: "workers", diskWipes: 0 });
    expect([after.node?.spec, after.node?.metadata.annotations ?? {}]).toEqual([
      before?.spec,
      before?.metadata.annotations ?? {},
    ]);
  });
});

describe("a removal", () => {
  it("goes on as soon as a budget allows", async () => {
    const muster = start();
    const { id, node } = member(muster);
    protectedPod(muster, node);
    const operation = await muster.submit(remove(VKE, [id]));
    await muster.wait(120);

    muster.simulator.kubernetes(VKE).removeBudget("db-budget");

    expect((await muster.ended(operation)).status).toBe("succeeded");
  });

  it("goes past a budget and a dead node's stuck pods only when forced, which is for admins", async () => {
    const muster = start();
    const { id, node } = member(muster);
    protectedPod(muster, node);
    muster.simulator.kubernetes(VKE).addPod({ node, terminationSeconds: "never" });
    muster.simulator.kubernetes(VKE).setReady(node, false);
    const forced = remove(VKE, [id], { timeoutMinutes: 1, force: true });

    expect(errorCodes(await muster.run(remove(VKE, [id], { timeoutMinutes: 1 })))).toEqual(["drain-timed-out"]);
    expect((await muster.call("POST", "/v1/operations", forced, { token: "operator" })).status).toBe(403);
    const { targets } = await muster.run(forced);

    expect(targets).toMatchObject([{ outcome: "succeeded", warnings: [expect.stringContaining("forced")] }]);
    expectFree(muster, id);
  });

  it.each([
    [{ owner: "none" as const }, "unmanaged-pods", "deleteUnmanaged"],
    [{ emptyDir: true }, "empty-dir-data", "deleteEmptyDirData"],
  ])("refuses a pod like %o without its flag", async (pod, code, flag) => {
    const muster = start();
    const { id, node } = member(muster);
    muster.simulator.kubernetes(VKE).addPod({ name: "precious", node, ...pod });

    const refused = await muster.run(remove(VKE, [id], { force: true }));
    expect(refused.targets).toMatchObject([
      { outcome: "refused", error: { code, message: expect.stringContaining(flag) } },
    ]);
    expect(muster.simulator.kubernetes(VKE).pods(node)).toHaveLength(1);

    expect((await muster.run(remove(VKE, [id], { [flag]: true }))).status).toBe("succeeded");
  });

  it.each([undefined, 2])("drains no more than maxUnavailable %s at once", async (maxUnavailable) => {
    const muster = start();
    const members = [1, 2, 3, 4].map(() => member(muster));
    const kubernetes = muster.simulator.kubernetes(VKE);
    for (const { node } of members)
      kubernetes.addPod({ node, terminationSeconds: 30, nodeSelector: { "kubernetes.io/hostname": node } });
    const isDraining = ({ node }) => kubernetes.node(node)?.spec.unschedulable && kubernetes.pods(node).length > 0;

    const operation = await muster.submit(
      remove(
        VKE,
        members.map(({ id }) => id),
        { maxUnavailable },
      ),
    );
    let most = 0;
    await muster.until(() => {
      most = Math.max(most, members.filter(isDraining).length);
      return members.every(({ id }) => muster.simulator.instance(id).pool === null);
    });

    expect(most).toBe(maxUnavailable ?? 1);
    expect((await muster.ended(operation)).status).toBe("succeeded");
  });

  it("keeps a cluster's last Ready node unless forced, also when two removals race for the last two", async () => {
    const muster = start();
    member(muster);
    const { items } = await muster.ask("GET", `/v1/clusters/${VKE}/nodes`);
    const ids = items.map(({ instanceId }) => instanceId);
    const remaining = () => ids.filter((id) => muster.simulator.instance(id).pool !== null);
    expect(errorCodes(await muster.ask("POST", "/v1/plans", remove(VKE, ids)))).toEqual([undefined, "last-ready-node"]);

    const racing = [await muster.submit(remove(VKE, [ids[0]])), await muster.submit(remove(VKE, [ids[1]]))];
    for (const operation of racing) await muster.ended(operation);
    expect(remaining()).toHaveLength(1);

    await muster.run(remove(VKE, remaining(), { force: true }));
    expect(remaining()).toEqual([]);
  });

  it("leaves somebody else's cordon on when it is cancelled, and lifts its own", async () => {
    const muster = start();
    const [theirs, ours, waiting] = [member(muster), member(muster), member(muster)].sort((a, b) =>
      a.id < b.id ? -1 : 1,
    );
    const kubernetes = muster.simulator.kubernetes(VKE);
    kubernetes.editNode(theirs.node, ({ spec }) => Object.assign(spec, { unschedulable: true }));
    for (const { node } of [theirs, ours]) kubernetes.addPod({ node, terminationSeconds: "never" });
    const operation = await muster.submit(remove(VKE, [theirs.id, ours.id, waiting.id], { maxUnavailable: 2 }));
    await muster.wait(30);

    await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);

    expect(outcomes(await muster.ended(operation))).toEqual(["rolled-back", "rolled-back", "refused"]);
    expect([theirs, ours].map(({ node }) => kubernetes.node(node)?.spec.unschedulable)).toEqual([true, undefined]);
  });

  it("asks for consent where it reinstalls, and refuses a name or a selector that matches nothing", async () => {
    const muster = start();
    const { id } = member(muster);

    const unconfirmed = await muster.run({ kind: "remove", clusterId: VKE, nodes: [id, "i-mistyped"] });
    const empty = await muster.run({ kind: "remove", clusterId: VKE, selector: "team=nobody", ...CONSENT });

    expect(errorCodes(unconfirmed)).toEqual(["consent-required", "node-not-found"]);
    expect(empty).toMatchObject({ status: "failed", error: { code: "nothing-selected" }, targets: [] });
    expect(muster.simulator.instance(id)).toMatchObject({ pool: "workers", diskWipes: 0 });
  });
});

it("refuses a machine that has left the cluster for another, where it still serves", async () => {
  const muster = start({ world: { clusters: [{ id: "vke-annex", cloud: "vke", pools: [{ name: "workers" }] }] } });
  const id = addMachine(muster, "vke-demo", { pool: "workers" });
  const removal = { kind: "remove", clusterId: "vke-demo", nodes: [id], ...CONSENT };
  await muster.run(removal);
  expect(outcomes(await muster.run(join("vke-annex", [id])))).toEqual(["succeeded"]);

  expect(errorCodes(await muster.run(removal))).toEqual(["node-not-found"]);
});
