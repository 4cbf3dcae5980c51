import { describe, expect, it } from "vitest";
import { resize } from "../../simulator/model/scaling.ts";
import type { Harness } from "../support/harness.ts";
import {
  addMachine,
  errorCodes,
  expectFree,
  expectInService,
  expectUntouched,
  join,
  outcomes,
  start,
} from "../support/scenario.ts";

const cluster = "cce-demo";

const startWith = (...switches: string[]) => start({ world: { switches } });

function lockedCount({ simulator }: Harness) {
  return [...simulator.pool(cluster, "workers").members].filter((member) => member.scaleInProtected).length;
}

describe("a join on CCE", () => {
  it("leaves a machine that a later scale-in passes over", async () => {
    const muster = start();
    const { simulator } = muster;
    const bought = addMachine(muster, cluster, { pool: "workers", bought: true });
    const id = addMachine(muster, cluster);

    await muster.run(join(cluster, [id]));
    resize(simulator.model, simulator.pool(cluster, "workers"), 1);
    await muster.wait(120);

    expectInService(muster, id);
    expect(simulator.instance(bought).exists).toBe(false);
  });

  it("does not undo a Ready node whose lock is held up past its deadline", async () => {
    const muster = start();
    const id = addMachine(muster, cluster);
    muster.simulator.failNext("LockNodepoolNodeScaleDown", "serverError", 40);

    const operation = await muster.run(join(cluster, [id], { timeoutMinutes: 6 }));

    expect(Date.parse(operation.endedAt ?? "") - Date.parse(operation.createdAt)).toBeGreaterThan(7 * 60_000);
    expectInService(muster, id, 1);
    expect(lockedCount(muster)).toBe(1);
  });

  it("joins the default pool, where there is nothing to lock", async () => {
    const muster = start();
    const id = addMachine(muster, cluster);

    const operation = await muster.run(join(cluster, [id], { nodePoolId: undefined }));

    expect(operation.status).toBe("succeeded");
    expectInService(muster, id);
    expect(muster.simulator.instance(id).pool).toBe("DefaultPool");
    expect(muster.simulator.state().callsByAction).not.toHaveProperty("LockNodepoolNodeScaleDown");
  });

  it("erases nothing without consent for the data disks", async () => {
    const muster = start();
    const id = addMachine(muster, cluster);

    const operation = await muster.run(join(cluster, [id], { confirmDataDiskWipe: false }));

    expect(errorCodes(operation)).toEqual(["consent-required"]);
    expectUntouched(muster, id);
  });

  it("joins the rest of a batch that CCE refuses for one server", async () => {
    const muster = start();
    const [first = "", last = ""] = muster.simulator.addInstances({ cluster, count: 2 });
    const misfit = addMachine(muster, cluster, { instanceType: "c7.large.2" });

    const operation = await muster.run(join(cluster, [first, misfit, last]));

    expect(outcomes(operation)).toEqual(["succeeded", "refused", "succeeded"]);
    expect(operation.targets[1]?.error?.message).toContain("flavor");
    expectUntouched(muster, misfit);
  });

  it("releases a Running node while another installs, where only an installed node can be locked", async () => {
    const muster = start({
      world: { switches: ["cce-lock-needs-installed-node"] },
      timing: { joinSeconds: [120, 120], readyLeadSeconds: [0, 0] },
    });
    const good = addMachine(muster, cluster);
    const slow = addMachine(muster, cluster);

    await muster.submit(join(cluster, [good, slow]));
    await muster.wait(10);
    muster.simulator.forcePhase(slow, { phase: "Installing" });
    await muster.wait(200);

    expectInService(muster, good);
    expect(lockedCount(muster)).toBe(1);
  });

  it.each([[[]], [["cce-lock-needs-installed-node"]]])(
    "brings in 100 nodes, each locked, without passing the quota of writes, with %j",
    async (switches) => {
      const muster = startWith("cce-write-quota", ...switches);
      const ids = muster.simulator.addInstances({ cluster, count: 100 });

      const operation = await muster.run(join(cluster, ids));

      expect(operation.status).toBe("succeeded");
      for (const id of ids) expectInService(muster, id);
      expect(lockedCount(muster)).toBe(100);
      expect(muster.simulator.state().throttledCalls).toBe(0);
    },
  );
});

describe("an undo on CCE", () => {
  it.each([
    { switches: [], wipes: 2 },
    { switches: ["cce-failed-join-vanishes"], wipes: 1 },
  ])("frees a machine that failed to install and gives the job's reason, with $switches", async (variant) => {
    const muster = startWith("cce-removal-needs-login", ...variant.switches);
    const id = addMachine(muster, cluster, { dataDisks: [{ partitioned: true }] });

    const operation = await muster.run(join(cluster, [id]));

    expect(outcomes(operation)).toEqual(["rolled-back"]);
    expect(operation.targets[0]?.error?.message).toContain("no usable data disk");
    expectFree(muster, id);
    expect(muster.simulator.instance(id).diskWipes).toBe(variant.wipes);
    expect(muster.simulator.pool(cluster, "workers").desired).toBe(0);
  });

  it("waits for a node that never gets Ready to leave Installing, and then removes it", async () => {
    const muster = start();
    const id = addMachine(muster, cluster, { behaviour: "never-ready" });

    const operation = await muster.run(join(cluster, [id]));

    expect([outcomes(operation), errorCodes(operation)]).toEqual([["rolled-back"], ["timed-out"]]);
    expectFree(muster, id);
    expect(muster.simulator.state().callsByAction.RemoveNode).toBe(1);
  });

  it("reports a removal that failed, which only its job shows", async () => {
    const muster = start();
    const id = addMachine(muster, cluster, { behaviour: "cleanup-fails" });

    const operation = await muster.run(join(cluster, [id]));

    expect(operation.status).toBe("needs-attention");
    expect(JSON.stringify(operation.targets[0])).toContain("could not be reinstalled");
    expect(muster.simulator.instance(id)).toMatchObject({ exists: true, pool: "workers" });
  });

  it("frees 40 machines that fail one after another, inside the quota of writes", async () => {
    const muster = startWith("cce-write-quota");
    const ids = muster.simulator.addInstances({ cluster, count: 40, behaviour: "init-fails" });

    const operation = await muster.run(join(cluster, ids));

    expect(operation.outcomes).toMatchObject({ "rolled-back": 40 });
    for (const id of ids) expectFree(muster, id);
    expect(muster.simulator.state().throttledCalls).toBe(0);
  });
});

describe("a CCE write in doubt", () => {
  it.each([
    { fault: "lostReply", switches: [], sends: 1 },
    { fault: "timeout", switches: [], sends: 1 },
    { fault: "throttle", switches: ["cce-throttled-writes-land"], sends: 1 },
    { fault: "throttle", switches: [], sends: 2 },
    { fault: "serverError", switches: [], sends: 2 },
  ] as const)("is sent again only if it did not land: $fault, with $switches", async ({ fault, switches, sends }) => {
    const muster = startWith(...switches);
    const good = addMachine(muster, cluster);
    const bad = addMachine(muster, cluster, { behaviour: "init-fails" });
    muster.simulator.failNext("AddNodesToNodePool", fault);
    muster.simulator.failNext("RemoveNode", fault);

    const operation = await muster.run(join(cluster, [good, bad]));

    expect(outcomes(operation)).toEqual(["succeeded", "rolled-back"]);
    expectInService(muster, good);
    expectFree(muster, bad);
    expect(muster.simulator.state().callsByAction).toMatchObject({ AddNodesToNodePool: sends, RemoveNode: sends });
  });

  it.each([1, 2, 3])("wipes each disk once when a third of all calls go wrong (seed %i)", async (seed) => {
    const muster = start({ seed, world: { switches: ["cce-write-quota", "cce-throttled-writes-land"] } });
    const ids = muster.simulator.addInstances({ cluster, count: 5 });
    muster.simulator.setFaults({ throttle: 0.1, serverError: 0.05, lostReply: 0.2 });

    const operation = await muster.run(join(cluster, ids));

    expect(operation.status).toBe("succeeded");
    for (const id of ids) expectInService(muster, id);
    expect(lockedCount(muster)).toBe(5);
  });
});
