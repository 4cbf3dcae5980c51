import { describe, expect, it } from "vitest";
import type { HttpRequest } from "../../lib/core/ports/transport.ts";
import { dismiss } from "../../simulator/model/membership.ts";
import type { Harness } from "../support/harness.ts";
import {
  addMachine,
  CLUSTERS,
  CONSENT,
  errorCodes,
  expectFree,
  expectInService,
  expectUntouched,
  GPU_TAINT,
  join,
  outcomes,
  start,
  TEAM_LABEL,
} from "../support/scenario.ts";

// What each vendor's manuals and SDKs say in passing, and what they leave open.

const startWith = (...switches: string[]) => start({ world: { switches } });
const move = (clusterId: string, id: string, to: object) => ({ kind: "move", clusterId, nodes: [id], to, ...CONSENT });
const remove = (clusterId: string, id: string) => ({ kind: "remove", clusterId, nodes: [id], ...CONSENT });
const scale = (clusterId: string, size: number) => ({ kind: "scale", clusterId, nodePoolId: "workers", size });
const calls = ({ simulator }: Harness, action: string) => simulator.state().callsByAction[action] ?? 0;

function expectUnmoved({ simulator }: Harness, id: string, pool: string) {
  expect(simulator.instance(id)).toMatchObject({ pool, phase: "running", diskWipes: 0 });
  expect(simulator.instance(id).node?.spec.unschedulable).toBeUndefined();
}

/** A service whose keys lack the permission for some calls, for as long as `denial.isOn`. */
function startDenying(isDenied: (request: HttpRequest) => boolean, switches: string[] = []) {
  const denial = { isOn: true };
  const muster = start({
    world: { switches },
    parts: ({ transport }) => ({
      transport: async (request) =>
        denial.isOn && isDenied(request) ? { status: 403, headers: {}, body: "{}" } : transport(request),
    }),
  });
  return { muster, denial };
}

describe("a VKE pool that mounts data disks", () => {
  function setUp(from: string) {
    const muster = start();
    for (const name of ["storage", "archive"]) muster.simulator.addPool("vke-demo", { name, dataDisks: [{}] });
    return { muster, id: addMachine(muster, "vke-demo", { pool: from, dataDisks: [{}] }) };
  }

  it.each([
    ["workers", "storage", "data-disk-not-blank"],
    ["storage", "archive", "data-disk-not-blank"],
    ["storage", "workers", "no-way-back"],
  ])("refuses a move from %s to %s before the drain", async (from, nodePoolId, code) => {
    const { muster, id } = setUp(from);
    expect(errorCodes(await muster.run(move("vke-demo", id, { nodePoolId })))).toEqual([code]);
    expectUnmoved(muster, id, from);
  });

  it.each([
    ["workers", { onFailure: "keep" }],
    ["storage", { onFailure: "keep", additionalContainerStorageEnabled: true, containerStoragePath: "/dev/vdb" }],
    ["workers", { additionalContainerStorageEnabled: true, containerStoragePath: "/dev/vdb" }],
  ])("takes a machine from %s with %j", async (from, to) => {
    const { muster, id } = setUp(from);
    expect(outcomes(await muster.run(move("vke-demo", id, { nodePoolId: "archive", ...to })))).toEqual(["succeeded"]);
    expect(muster.simulator.instance(id)).toMatchObject({ pool: "archive", phase: "running" });
  });

  it("refuses a machine that has too few disks, even if a failure is accepted", async () => {
    const { muster } = setUp("workers");
    const id = addMachine(muster, "vke-demo", { pool: "workers" });
    const operation = await muster.run(move("vke-demo", id, { nodePoolId: "storage", onFailure: "keep" }));
    expect(errorCodes(operation)).toEqual(["data-disk-missing"]);
    expectUnmoved(muster, id, "workers");
  });
});

describe.each(["vke", "cce"])("network interfaces on %s", (cloud) => {
  it("does not count those that the cluster attached for pods against a move", async () => {
    const pools = [{ name: "workers" }, { name: "system" }];
    const muster = start({ world: { clusters: [{ id: "eni", cloud, podNetwork: "eni", pools }] } });
    const [id = ""] = muster.simulator.addInstances({ cluster: "eni", pool: "system", count: 2 });
    expect(outcomes(await muster.run(move("eni", id, { nodePoolId: "workers" })))).toEqual(["succeeded"]);
  });

  it("refuses a move before the drain where they can only be the machine's own", async () => {
    const muster = start();
    const id = addMachine(muster, `${cloud}-demo`, { pool: "system", extraNics: 1 });
    const { targets } = await muster.run(move(`${cloud}-demo`, id, { nodePoolId: "workers" }));
    expect(targets[0]?.error?.message).toContain("2 network interfaces");
    expectUnmoved(muster, id, "system");
  });
});

describe.each([
  ["vke-demo", /ModifyNetworkInterfaceAttributes/],
  ["cce-demo", /\/ports\//],
])("security groups and tags on %s", (cluster, restoringCall) => {
  const own = { securityGroups: ["sg-db", "sg-ssh"], tags: { muster: "eligible", owner: "data" } };

  it("are named in the plan, and are back after an undo", async () => {
    const muster = startWith("cce-join-drops-tags");
    const id = addMachine(muster, cluster, { ...own, behaviour: "init-fails" });
    const operation = await muster.run(join(cluster, [id]));
    expect(operation.warnings).toContainEqual(expect.stringContaining("security groups"));
    expect(outcomes(operation)).toEqual(["rolled-back"]);
    expect(muster.simulator.instance(id)).toMatchObject(own);
  });

  it("are a leftover while Muster may not put them back, which a cleanup then does", async () => {
    const { muster, denial } = startDenying(({ url }) => restoringCall.test(url));
    const id = addMachine(muster, cluster, { ...own, behaviour: "init-fails" });
    const operation = await muster.run(join(cluster, [id]));
    expect(operation.targets[0]?.leftovers).toMatchObject([
      { code: "machine-not-restored", message: expect.stringContaining("sg-db, sg-ssh") },
    ]);

    denial.isOn = false;
    await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);
    expect(outcomes(await muster.ended(operation))).toEqual(["rolled-back"]);
    expect(muster.simulator.instance(id)).toMatchObject({ ...own, diskWipes: 2 });
  });

  it("leave a machine that joins with its tags, and in the cluster's groups", async () => {
    const muster = startWith("cce-join-drops-tags");
    const id = addMachine(muster, cluster, own);
    await muster.run(join(cluster, [id]));
    expectInService(muster, id);
    expect(muster.simulator.instance(id)).toMatchObject({
      tags: own.tags,
      securityGroups: [expect.stringContaining(cluster)],
    });
  });
});

it("a machine that is kept after a failed join or re-image has its tags", async () => {
  const muster = startWith("cce-join-drops-tags");
  const tags = { muster: "eligible", owner: "db" };
  const newcomer = addMachine(muster, "cce-demo", { tags, behaviour: "init-fails" });
  const member = addMachine(muster, "cce-demo", { tags, pool: "system" });
  muster.simulator.setBehaviour(member, "never-ready");
  const reimage = { kind: "roll", clusterId: "cce-demo", nodes: [member], action: "reimage", ...CONSENT };

  expect(outcomes(await muster.run(reimage))).toEqual(["kept"]);
  expect(outcomes(await muster.run(join("cce-demo", [newcomer], { onFailure: "keep" })))).toEqual(["kept"]);

  for (const id of [newcomer, member]) expect(muster.simulator.instance(id)).toMatchObject({ diskWipes: 1, tags });
});

it("a node whose tags cannot be put back goes into service, and they are a leftover", async () => {
  const { muster } = startDenying(({ url }) => url.includes("/tags/action"), ["cce-join-drops-tags"]);
  const id = addMachine(muster, "cce-demo", { tags: { muster: "eligible", owner: "db" } });
  const { targets } = await muster.run(join("cce-demo", [id]));
  expect(targets[0]?.leftovers).toMatchObject([
    { code: "machine-not-restored", message: expect.stringContaining("owner") },
  ]);
  expectInService(muster, id);
});

it("refuses to join, remove or scale in a VKE pool of affinity groups, and sends nothing", async () => {
  const muster = start();
  muster.simulator.addPool("vke-demo", { name: "workers", affinityGroupSize: 2 });
  const member = addMachine(muster, "vke-demo", { pool: "workers" });
  const id = addMachine(muster, "vke-demo");
  for (const request of [join("vke-demo", [id]), remove("vke-demo", member), scale("vke-demo", 2)]) {
    const { error, targets } = await muster.run(request);
    expect((error ?? targets[0]?.error)?.code).toBe("pool-unsupported");
  }
  expect(["CreateNodes", "DeleteNodes", "ScaleNodePool"].map((action) => calls(muster, action))).toEqual([0, 0, 0]);
});

describe("CCE", () => {
  const toDefaultPool = (ids: string[], more = {}) => join("cce-demo", ids, { nodePoolId: undefined, ...more });

  it("puts container data on a cloud disk of 20 GiB, and on local disks only where there is none", async () => {
    const muster = start();
    const ids = [
      { dataDisks: [{ sizeGiB: 20 }] },
      { instanceType: "i3.2xlarge.8" },
      { instanceType: "i3.2xlarge.8", dataDisks: [] },
    ].map((machine) => addMachine(muster, "cce-demo", machine));
    expect((await muster.run(toDefaultPool(ids))).status).toBe("succeeded");
    expect(ids.map((id) => muster.simulator.model.machines.get(id)?.containerDisk)).toEqual(["evs", "evs", "local"]);
  });

  it("registers a node with its taints, and opens it only when its script has ended", async () => {
    const muster = start();
    const id = addMachine(muster, "cce-demo");
    await muster.run(toDefaultPool([id], { initializeScript: btoa("#!/bin/sh\nsleep 60\n") }));
    expectInService(muster, id);
    const { settings, releasedAt, scriptEndsAt = Infinity } = muster.simulator.model.machines.get(id)?.member ?? {};
    expect(releasedAt).toBeGreaterThanOrEqual(scriptEndsAt);
    expect(settings?.taints).toEqual([GPU_TAINT]);
  });

  it("refuses a move to a pool of another flavor before the removal erases the machine", async () => {
    const muster = start();
    const id = addMachine(muster, "cce-demo", { pool: "DefaultPool", instanceType: "c7.large.2" });
    expect(errorCodes(await muster.run(move("cce-demo", id, { nodePoolId: "workers" })))).toEqual(["pool-mismatch"]);
    expectUnmoved(muster, id, "DefaultPool");
  });

  it("refuses a join or a removal that would leave the image's own password, but not a scale-in", async () => {
    const muster = start({ config: ({ clusters }) => void Object.assign(clusters["cce-demo"], { login: {} }) });
    muster.simulator.addPool("cce-demo", { name: "workers", login: "password" });
    const id = addMachine(muster, "cce-demo");
    expect(errorCodes(await muster.run(join("cce-demo", [id])))).toEqual(["login-required"]);
    expectUntouched(muster, id);

    const bought = (await muster.run(scale("cce-demo", 1))).targets[0]?.id ?? "";
    expect(errorCodes(await muster.run(remove("cce-demo", bought)))).toEqual(["login-required"]);
    expect((await muster.run(scale("cce-demo", 0))).status).toBe("succeeded");
  });

  it("leaves the bought nodes unlocked after a scale-in, and a joined one locked", async () => {
    const muster = start();
    const id = addMachine(muster, "cce-demo");
    await muster.run(join("cce-demo", [id]));
    await muster.run(scale("cce-demo", 4));
    expect((await muster.run(scale("cce-demo", 3))).status).toBe("succeeded");
    const { members } = muster.simulator.pool("cce-demo", "workers");
    expect([...members].filter((each) => each.scaleInProtected).map(({ machine }) => machine.id)).toEqual([id]);
  });

  it("keeps a lock that somebody else put on a bought node, and lists its own locks as a leftover", async () => {
    const muster = start();
    await muster.run(scale("cce-demo", 3));
    const { members } = muster.simulator.pool("cce-demo", "workers");
    const [precious] = [...members].sort((a, b) => (a.machine.id < b.machine.id ? 1 : -1));
    precious.scaleInProtected = true;
    const { targets } = await muster.run(scale("cce-demo", 2));
    expect(targets.flatMap(({ leftovers = [] }) => leftovers)).toMatchObject([{ code: "nodes-locked" }]);
    expect(precious).toMatchObject({ scaleInProtected: true, machine: { exists: true } });
  });
});

describe("ACK", () => {
  it.each([
    [{ keyPair: "mine" }, "key-pair", "login-ignored"],
    [{ keyPair: "demo" }, "password", "login-required"],
    [{}, "password", "login-required"],
  ] as const)("refuses the login %j for a pool with a %s", async (login, poolLogin, code) => {
    const muster = start({ config: ({ clusters }) => void Object.assign(clusters["ack-demo"], { login }) });
    muster.simulator.addPool("ack-demo", { name: "workers", login: poolLogin });
    const id = addMachine(muster, "ack-demo");
    expect(errorCodes(await muster.run(join("ack-demo", [id])))).toEqual([code]);
    expectUntouched(muster, id);
  });

  it("destroys no attached machine that it lists like a bought one", async () => {
    const muster = startWith("ack-attached-source-is-ess");
    const attached = addMachine(muster, "ack-demo", { pool: "workers" });
    const bought = addMachine(muster, "ack-demo", { pool: "workers", bought: true });
    await muster.run(scale("ack-demo", 0));
    expect([attached, bought].map((id) => muster.simulator.instance(id).exists)).toEqual([true, false]);
  });

  it.each(["disk_init", "auto_format"] as const)(
    "takes the data consent for a pool with %s",
    async (formatsDisksBy) => {
      const muster = start();
      muster.simulator.addPool("ack-demo", { name: "workers", formatsDisksBy });
      const id = addMachine(muster, "ack-demo", { dataDisks: [{}] });
      const operation = await muster.run(join("ack-demo", [id], { confirmDataDiskWipe: false }));
      expect(errorCodes(operation)).toEqual(["consent-required"]);
      expect(muster.simulator.instance(id).dataDiskWipes).toBe(0);
    },
  );

  it("takes the data consent for a move whose way back would format a disk", async () => {
    const muster = start();
    muster.simulator.addPool("ack-demo", { name: "scratch", formatsDisksBy: "disk_init" });
    const id = addMachine(muster, "ack-demo", { pool: "scratch", dataDisks: [{}] });
    const operation = await muster.run({
      ...move("ack-demo", id, { nodePoolId: "workers" }),
      confirmDataDiskWipe: false,
    });
    expect(errorCodes(operation)).toEqual(["consent-required"]);
  });

  it("names its own paused task, and ends by the deadlines", async () => {
    const muster = startWith("ack-tasks-pause");
    const id = addMachine(muster, "ack-demo", { behaviour: "stuck" });
    const { targets, createdAt, endedAt = "" } = await muster.run(join("ack-demo", [id], { timeoutMinutes: 10 }));
    const paused = expect.stringMatching(/T-\w+ .*is paused/);
    expect(targets).toMatchObject([
      { error: { code: "timed-out", message: paused }, leftovers: [{ message: paused }] },
    ]);
    expect(Date.parse(endedAt) - Date.parse(createdAt)).toBeLessThan(75 * 60_000);
  });

  it("does not take an older paused task for an attach that never arrived", async () => {
    const muster = startWith("ack-old-task-is-paused");
    const id = addMachine(muster, "ack-demo");
    muster.simulator.failNext("AttachInstancesToNodePool", "serverError");
    expect((await muster.run(join("ack-demo", [id]))).status).toBe("succeeded");
    expectInService(muster, id);
  });
});

it("takes a changed UpdatedAt on VKE to mean that an unanswered attach arrived", async () => {
  const muster = startWith("vke-updated-at-moves");
  const id = addMachine(muster, "vke-demo");
  muster.simulator.model.timing.listLagSeconds = 50;
  muster.simulator.failNext("CreateNodes", "lostReply");
  const operation = await muster.submit(join("vke-demo", [id]));
  await muster.wait(30);
  const { member } = muster.simulator.model.machines.get(id) ?? {};
  if (!member) return expect.unreachable("the attach has not arrived");
  member.pool.desired--;
  dismiss(member, false);

  expect(outcomes(await muster.ended(operation))).toEqual(["rolled-back"]);
  expect(calls(muster, "CreateNodes")).toBe(1);
});

describe.each(CLUSTERS)("on %s, with lists that lag past the settle time and erratic Nodes", (cluster) => {
  const startHarsh = () =>
    start({
      world: { switches: ["slow-lists", "erratic-nodes", "vke-opaque-provider-ids"] },
      timing: { joinSeconds: [30, 50] },
    });

  it("a join succeeds, and a removal leaves no Node", async () => {
    const muster = startHarsh();
    const ids = muster.simulator.addInstances({ cluster, count: 4 });
    expect((await muster.run(join(cluster, ids))).status).toBe("succeeded");
    for (const id of ids) expectInService(muster, id);
    expect((await muster.run(remove(cluster, ids[0]))).status).toBe("succeeded");
    expectFree(muster, ids[0]);
  });

  it("a scale labels the machines that it bought, though they are listed after its deadline", async () => {
    const muster = startHarsh();
    const kubernetesConfig = { labels: TEAM_LABEL, taints: [GPU_TAINT] };
    const { status, targets } = await muster.run({ ...scale(cluster, 2), kubernetesConfig, timeoutMinutes: 2 });
    expect([status, targets.length]).toEqual(["succeeded", 2]);
    for (const { id } of targets) expectInService(muster, id, 0);
  });

  it.each([false, true])("a cancel takes the machine out again (reply lost: %s)", async (isLost) => {
    const muster = startHarsh();
    const id = addMachine(muster, cluster);
    const attaches = ["CreateNodes", "AttachInstancesToNodePool", "AddNodesToNodePool"];
    if (isLost) for (const action of attaches) muster.simulator.failNext(action, "lostReply");
    const operation = await muster.submit(join(cluster, [id]));
    await muster.wait(30);
    await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);
    expect(outcomes(await muster.ended(operation))).toEqual(["rolled-back"]);
    expectFree(muster, id);
    expect(muster.simulator.instance(id).joins).toBe(1);
  });
});
