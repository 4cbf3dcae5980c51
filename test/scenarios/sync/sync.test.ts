import { describe, expect, it } from "vitest";
import { rememberMachine } from "../../../lib/kinds/sync/records.ts";
import {
  ALL_CLUSTERS,
  addMachine,
  addPool,
  CLUSTERS,
  errorCodes,
  expectFree,
  expectUntouched,
  join,
  KUBEADM,
  outcomes,
  rebuildsOf,
  start,
} from "../../support/scenario.ts";
import { decide, startWithRules } from "../approvals/set-up.ts";
import { actions, plan, succeed } from "../stacks/templates.ts";
import { addMembers, countedPlan, nodeOf, sync, VKE } from "./set-up.ts";

const ACK = "ack-demo";
const GPU = "gpu=a10:NoSchedule";

describe.each(ALL_CLUSTERS)("a sync of %s", (cluster) => {
  it("joins, moves, labels and prunes, and a second run changes nothing", async () => {
    const muster = start();
    addPool(muster, cluster, { name: "training" });
    const [stays, moves, goes, stranger] = addMembers(muster, cluster, 4);
    const newcomer = addMachine(muster, cluster);
    await succeed(muster, sync(cluster, [stays, { id: moves, labels: { old: "yes" } }, goes]));
    const request = sync(
      cluster,
      [
        { id: stays, pool: "workers", labels: { rack: "r1" } },
        { id: moves, pool: "training", labels: { rack: "r2" }, taints: [GPU] },
        { id: newcomer, pool: "training", labels: { rack: "007" }, taints: [GPU] },
      ],
      { prune: true },
    );

    const planned = await plan(muster, request);
    await succeed(muster, { ...request, planDigest: planned.planDigest });

    expect(actions(planned)).toEqual({ [stays]: "configure", [moves]: "move", [newcomer]: "attach", [goes]: "remove" });
    expect(planned.targets[1].changes).toEqual(["pool: training", "rack=r2", GPU, "old-"]);
    expect(nodeOf(muster, stays)).toMatchObject({ pool: "workers", labels: { rack: "r1" }, taints: [], isOpen: true });
    expect(nodeOf(muster, moves)).toMatchObject({
      pool: "training",
      labels: { rack: "r2" },
      taints: [GPU],
      isOpen: true,
    });
    expect(nodeOf(muster, moves).labels).not.toHaveProperty("old");
    expect(nodeOf(muster, newcomer)).toMatchObject({
      pool: "training",
      labels: { rack: "007" },
      taints: [GPU],
      isOpen: true,
    });
    expect(nodeOf(muster, stranger).pool).toBe("workers");
    expectFree(muster, goes);

    const before = JSON.stringify(
      muster.simulator
        .kubernetes(cluster)
        .nodes()
        .map(({ metadata, spec }) => [metadata.labels, spec]),
    );
    expect(outcomes(await succeed(muster, request))).toEqual(["unchanged", "unchanged", "unchanged"]);
    expect(
      JSON.stringify(
        muster.simulator
          .kubernetes(cluster)
          .nodes()
          .map(({ metadata, spec }) => [metadata.labels, spec]),
      ),
    ).toBe(before);
    expect(rebuildsOf(muster, newcomer)).toBe(1);
    expect((await muster.ask("GET", `/v1/clusters/${cluster}/drift`)).items).toEqual([]);
  });
});

describe("a sync", () => {
  it("takes away only the labels and taints that an earlier sync set, and that still have its value", async () => {
    const muster = start();
    const [id] = addMembers(muster, VKE, 1);
    await succeed(muster, sync(VKE, [{ id, labels: { rack: "r1", team: "ml" }, taints: [GPU] }]));
    muster.simulator.kubernetes(VKE).editNode(nodeOf(muster, id).name, ({ metadata, spec }) => {
      Object.assign(metadata.labels, { team: "theirs", owner: "ops" });
      spec.taints?.push({ key: "repair", value: "soon", effect: "NoSchedule" });
    });

    await succeed(muster, sync(VKE, [id]));

    expect(nodeOf(muster, id)).toMatchObject({
      labels: { team: "theirs", owner: "ops" },
      taints: ["repair=soon:NoSchedule"],
    });
    expect(nodeOf(muster, id).labels).not.toHaveProperty("rack");
  });

  it("keeps a machine that the file no longer lists, says so, and can still prune it later", async () => {
    const muster = start();
    const [first, second] = addMembers(muster, VKE, 2);
    await succeed(muster, sync(VKE, [first, second]));

    const { warnings } = await succeed(muster, sync(VKE, [first]));
    expect(warnings).toEqual([expect.stringContaining(`no longer lists 1 machine: ${second}`)]);
    expect(nodeOf(muster, second).isOpen).toBe(true);

    await succeed(muster, sync(VKE, [first], { prune: true }));
    expectFree(muster, second);
  });

  it("forgets a machine that has left, so that it does not prune one that somebody joins again", async () => {
    const muster = start();
    const [first, second] = addMembers(muster, VKE, 2);
    await succeed(muster, sync(VKE, [first, second]));
    const consent = { clusterId: VKE, confirmDiskWipe: true };
    await succeed(muster, { kind: "remove", nodes: [second], ...consent });
    await succeed(muster, sync(VKE, [first]));
    await succeed(muster, { kind: "join", nodePoolId: "workers", instanceIds: [second], ...consent });

    expect(actions(await plan(muster, sync(VKE, [first], { prune: true })))).toEqual({ [first]: "none" });
  });

  it("refuses an empty list, and a prune as large as that of a file that was cut off", async () => {
    const muster = start();
    const ids = addMembers(muster, VKE, 12);
    await succeed(muster, sync(VKE, ids));

    const empty = await muster.call("POST", "/v1/operations", sync(VKE, [], { prune: true }));
    const cut = await muster.run(sync(VKE, ids.slice(0, 8), { prune: true }));

    expect(empty).toMatchObject({ status: 422, body: { errors: [{ path: "machines" }] } });
    expect(cut).toMatchObject({
      status: "failed",
      error: { code: "too-many-to-prune", message: expect.stringContaining("--max-prune 4") },
    });
    expect(ids.filter((id) => nodeOf(muster, id).isOpen)).toHaveLength(12);
    const asked = await plan(muster, sync(VKE, ids.slice(0, 8), { prune: true, maxPrune: 4 }));
    expect(asked.targets.filter(({ action }) => action === "remove")).toHaveLength(4);
  });

  it.each([
    ["whose id has a slip", () => "i-nothing", "refused"],
    ["that fails to join", (muster) => addMachine(muster, VKE, { behaviour: "init-fails" }), "rolled-back"],
  ])("prunes nothing in favour of a machine %s", async (_title, add, outcome) => {
    const muster = start();
    const [stays, old] = addMembers(muster, VKE, 2);
    await succeed(muster, sync(VKE, [stays, old]));
    const id = add(muster);

    const { targets } = await muster.run(sync(VKE, [stays, { id, pool: "workers" }], { prune: true }));

    expect(targets.find((target) => target.id === id)?.outcome).toBe(outcome);
    expect(targets.find((target) => target.id === old)).toMatchObject({
      outcome: "refused",
      error: { code: "not-pruned" },
    });
    expect(nodeOf(muster, old).isOpen).toBe(true);
  });

  it.each(["consent-required", "locked"])(
    "prunes nothing in favour of a machine that is refused as %s",
    async (code) => {
      const muster = start();
      const [stays, old] = addMembers(muster, ACK, 2);
      await succeed(muster, sync(ACK, [stays, old]));
      const id = addMachine(muster, ACK);
      if (code === "locked") {
        muster.simulator.failNext("AttachInstancesToNodePool", "serverError");
        await muster.submit(join(ACK, [id]));
        await muster.wait(5);
      }
      const request = sync(ACK, [stays, { id, pool: "workers" }], { prune: true, confirmDiskWipe: code === "locked" });

      const planned = await plan(muster, request);
      await muster.run(request);

      expect(actions(planned)).toEqual({ [stays]: "none", [id]: code, [old]: "not-pruned" });
      expect(nodeOf(muster, old).isOpen).toBe(true);
    },
  );

  it("does not call a machine settled while an earlier sync is pruning it", async () => {
    const muster = start();
    const [stays, going] = addMembers(muster, VKE, 2);
    await succeed(muster, sync(VKE, [stays, going]));
    const kubernetes = muster.simulator.kubernetes(VKE);
    kubernetes.addPod({ name: "pinned", node: nodeOf(muster, going).name, labels: { app: "db" } });
    kubernetes.denyEvictions({ app: "db" });
    const earlier = await muster.submit(sync(VKE, [stays], { prune: true }));
    await muster.wait(30);

    const { targets } = await muster.run(sync(VKE, [stays, going], { prune: true }));

    expect(targets.map(({ error }) => error?.message)).toEqual([undefined, expect.stringContaining(earlier.id)]);
    await muster.ended(earlier);
  });

  it("prunes nothing in a retry, whose list lacks what a later sync has added", async () => {
    const muster = start();
    const [first, added] = addMembers(muster, VKE, 2);
    const { id } = await muster.run(sync(VKE, [first, { id: "i-late", pool: "workers" }], { prune: true }));
    await succeed(muster, sync(VKE, [first, added]));
    muster.simulator.addInstances({ cluster: VKE, ids: ["i-late"] });

    const retry = await muster.ended(await muster.ask("POST", `/v1/operations/${id}/retry`, { confirmDiskWipe: true }));

    expect(retry.outcomes).toEqual({ succeeded: 1, unchanged: 1 });
    expect(nodeOf(muster, added).isOpen).toBe(true);
  });

  it("does not prune a listed host for the sake of a name that it was once listed by", async () => {
    const muster = start();
    const [, id] = addMembers(muster, KUBEADM, 2);
    const { name } = nodeOf(muster, id);
    const clusterId = muster.simulator.config().clusters[KUBEADM].id ?? KUBEADM;
    await rememberMachine(muster.store, { clusterId, instanceId: name, labels: [], taints: [] });

    const planned = await plan(muster, sync(KUBEADM, [id], { prune: true }));

    expect(actions(planned)).toEqual({ [id]: "none", [name]: "none" });
  });

  it("replaces a cluster's only node, by joining first", async () => {
    const muster = start();
    const [{ instanceId: old }] = (await muster.ask("GET", `/v1/clusters/${VKE}/nodes`)).items;
    const id = addMachine(muster, VKE);
    await succeed(muster, sync(VKE, [old]));

    await succeed(muster, sync(VKE, [{ id, pool: "workers" }], { prune: true }));

    expectFree(muster, old);
    expect(nodeOf(muster, id).isOpen).toBe(true);
  });

  it("wipes nothing without consent, and goes on with the machines that need none", async () => {
    const muster = start();
    const [member] = addMembers(muster, VKE, 1);
    const [newcomer, lost] = [addMachine(muster, VKE), addMachine(muster, VKE)];
    const machines = [
      { id: member, labels: { rack: "r1" } },
      { id: newcomer, pool: "workers" },
      { id: lost, pool: "wrokers" },
    ];

    const operation = await muster.run({ kind: "sync", clusterId: VKE, machines });

    expect(operation.status).toBe("partial");
    const codeOf = (id: string) => operation.targets.find((target) => target.id === id)?.error?.code;
    expect([member, newcomer, lost].map(codeOf)).toEqual([undefined, "consent-required", "pool-not-found"]);
    expectUntouched(muster, newcomer);
  });

  it("does not run under the digest of a plan with another label", async () => {
    const muster = start();
    const [id] = addMembers(muster, VKE, 1);
    const { planDigest } = await plan(muster, sync(VKE, [{ id, labels: { rack: "r1" } }]));

    const reply = await muster.call(
      "POST",
      "/v1/operations",
      sync(VKE, [{ id, labels: { rack: "r2" } }], { planDigest }),
    );

    expect(reply).toMatchObject({ status: 409, body: { code: "plan-changed" } });
  });

  it("leaves a machine that needs no change to the operation that holds it", async () => {
    const muster = start();
    const [busy, free] = addMembers(muster, VKE, 2);
    const kubernetes = muster.simulator.kubernetes(VKE);
    kubernetes.addPod({ name: "pinned", node: nodeOf(muster, busy).name, labels: { app: "db" } });
    kubernetes.denyEvictions({ app: "db" });
    const removal = await muster.submit({ kind: "remove", clusterId: VKE, nodes: [busy], confirmDiskWipe: true });
    await muster.wait(30);

    const unchanged = await muster.run(sync(VKE, [busy, { id: free, labels: { rack: "r1" } }]));
    const changed = await muster.run(sync(VKE, [{ id: busy, labels: { rack: "r1" } }]));

    expect(outcomes(unchanged)).toEqual(["unchanged", "succeeded"]);
    expect(errorCodes(changed)).toEqual(["locked"]);
    await muster.ended(removal);
  });

  it("gives a machine that cannot be moved its old settings, and not the new ones", async () => {
    const muster = start();
    addPool(muster, VKE, { name: "training" });
    const [id] = addMembers(muster, VKE, 2);
    await succeed(muster, sync(VKE, [{ id, labels: { rack: "r1" } }]));
    const operation = await muster.submit(sync(VKE, [{ id, pool: "training", labels: { rack: "r2" } }]));
    await muster.until(() => muster.simulator.instance(id).pool === null);

    await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);

    expect((await muster.ended(operation)).status).toBe("cancelled");
    expect(nodeOf(muster, id)).toMatchObject({ pool: "workers", labels: { rack: "r1" }, isOpen: true });
  });

  it.each([
    ["join", { join: true, configure: false, move: true }],
    ["remove", { join: false, configure: false, move: true }],
    ["configure", { join: false, configure: true, move: false }],
    ["sync", { join: true, configure: true, move: true }],
  ])("is held by an approval rule on %s when it does that, also where no disk is erased", async (kind, held) => {
    const muster = startWithRules({ kinds: [kind] });
    addPool(muster, KUBEADM, { name: "training" });
    const [id] = addMembers(muster, KUBEADM, 2);
    const isHeld = async (machine: object) => (await plan(muster, sync(KUBEADM, [machine]))).approvalRequired;

    expect({
      join: await isHeld({ id: addMachine(muster, KUBEADM), pool: "workers" }),
      configure: await isHeld({ id, labels: { rack: "r1" } }),
      move: await isHeld({ id, pool: "training" }),
    }).toEqual(held);
  });

  it.each(["id", "node name"])(
    "spares what a later sync listed by its %s, while the prune awaited approval",
    async (by) => {
      const muster = startWithRules({ kinds: ["remove"] });
      const [stays, returns, goes] = addMembers(muster, VKE, 3);
      await succeed(muster, sync(VKE, [stays, returns, goes]));
      const prune = await muster.submit(sync(VKE, [stays], { prune: true }), { token: "laptop" });
      await muster.wait(60);
      const name = by === "id" ? returns : muster.simulator.instance(returns).node.metadata.name;
      const later = await succeed(muster, sync(VKE, [stays, name]));

      await decide(muster, "approve", prune);
      const { targets } = await muster.ended(prune);

      expect(targets.find(({ id }) => id === returns)).toMatchObject({
        outcome: "refused",
        error: { code: "not-pruned", message: expect.stringContaining(later.id) },
      });
      expect(nodeOf(muster, returns)).toMatchObject({ pool: "workers", isOpen: true });
      expectFree(muster, goes);
    },
  );

  it("labels 140 machines in one operation, from a list too long for its record, and a retry still has the list", async () => {
    const muster = start();
    const ids = addMembers(muster, VKE, 140);
    const labelsOf = (index: number) =>
      Object.fromEntries([..."abcdef"].map((key) => [`example.com/${key}`, `r${index}`]));
    const machines = ids.map((id, index) => ({ id, labels: labelsOf(index) }));
    const late = { id: "i-late", pool: "workers" };

    const operation = await muster.run(sync(VKE, [...machines, late]));
    muster.simulator.addInstances({ cluster: VKE, ids: [late.id] });
    const retry = await muster.ended(
      await muster.ask("POST", `/v1/operations/${operation.id}/retry`, { confirmDiskWipe: true }),
    );

    expect(operation).toMatchObject({
      outcomes: { succeeded: 140, refused: 1 },
      request: { storedMachines: expect.any(String) },
    });
    expect(ids.map((id) => nodeOf(muster, id).labels["example.com/f"])).toEqual(ids.map((_, index) => `r${index}`));
    expect(retry.outcomes).toEqual({ succeeded: 1, unchanged: 140 });
    expect((await muster.ask("GET", "/v1/operations")).items).toHaveLength(2);
  });
});

it.each(CLUSTERS)("plans 1,000 members of %s in at most 30 calls", async (cluster) => {
  const muster = start();
  const ids = addMembers(muster, cluster, 1000);
  const request = sync(
    cluster,
    ids.map((id, index) => ({ id, pool: "workers", labels: { rack: `r${index}` } })),
  );

  const { targets, calls } = await countedPlan(muster, cluster, request);

  expect(targets.filter(({ action }) => action === "configure")).toHaveLength(1000);
  expect(calls).toBeLessThanOrEqual(30);
});

it.each(CLUSTERS)("plans 1,000 newcomers to %s in at most 30 calls", async (cluster) => {
  const muster = start();
  const ids = muster.simulator.addInstances({ cluster, count: 1000 });

  const { targets, calls } = await countedPlan(
    muster,
    cluster,
    sync(
      cluster,
      ids.map((id) => ({ id, pool: "workers" })),
    ),
  );

  expect(targets.filter(({ action }) => action === "attach")).toHaveLength(1000);
  expect(calls).toBeLessThanOrEqual(30);
});

it("does not call an unlisted machine gone while a move has it between two pools", async () => {
  const muster = start();
  const [listed, moving] = [addMachine(muster, VKE), addMachine(muster, VKE)];
  await muster.run(
    sync(
      VKE,
      [listed, moving].map((id) => ({ id, pool: "workers" })),
    ),
  );
  await muster.submit({
    kind: "move",
    clusterId: VKE,
    nodes: [moving],
    to: { nodePoolId: "system" },
    confirmDiskWipe: true,
  });
  await muster.until(() => muster.simulator.instance(moving).pool === null);
  await muster.until(
    async () => !JSON.stringify(await muster.ask("GET", `/v1/clusters/${VKE}/nodes`)).includes(moving),
  );

  const { targets } = await muster.run(sync(VKE, [{ id: listed, pool: "workers" }], { prune: true }));

  expect(targets.find(({ id }) => id === moving)).toMatchObject({ outcome: "refused", error: { code: "locked" } });
});
