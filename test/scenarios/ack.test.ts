import { describe, expect, it } from "vitest";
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

const ACK = "ack-demo";
const ATTACH = "AttachInstancesToNodePool";

const calls = ({ simulator }: Harness, action: string) => simulator.state().callsByAction[action];

describe("a join on ACK", () => {
  it("cordons a Node before it is Ready, within the ration of calls", async () => {
    const muster = start();
    const id = addMachine(muster, ACK);
    const operation = await muster.submit(join(ACK, [id]));

    await muster.until(() => muster.simulator.instance(id).node?.spec.unschedulable === true);
    expect(muster.simulator.instance(id).node?.status.conditions[0]?.status).toBe("False");

    await muster.ended(operation);
    expectInService(muster, id);
    expect(muster.simulator.state().cloudCalls).toBeLessThanOrEqual(15);
  });

  it("waits for the busy pool between batches", async () => {
    const muster = start();
    const ids = muster.simulator.addInstances({ cluster: ACK, count: 101 });

    expect((await muster.run(join(ACK, ids))).status).toBe("succeeded");
    for (const id of ids) expectInService(muster, id);
    expect(muster.simulator.pool(ACK, "workers").desired).toBe(101);
  });

  it("finds a Node that its pool names in its own way", async () => {
    const muster = start();
    muster.simulator.addPool(ACK, { name: "workers", nodeNamePrefix: "gpu-" });
    const id = addMachine(muster, ACK);

    expect((await muster.run(join(ACK, [id]))).targets[0]?.node?.name).toMatch(/^gpu-/);
    expectInService(muster, id);
  });

  it("takes the labels that ACK offers to users, and refuses those that it owns", async () => {
    const muster = start();
    const id = addMachine(muster, ACK);
    const withLabels = (labels: object) => muster.run(join(ACK, [id], { kubernetesConfig: { labels } }));

    expect(outcomes(await withLabels({ "alibabacloud.com/nodepool-id": "np1" }))).toEqual(["refused"]);
    expectUntouched(muster, id);

    const labels = { "ack.node.gpu.schedule": "cgpu", "service.alibabacloud.com/exclude-node": "true" };
    await withLabels(labels);
    expect(muster.simulator.instance(id).node?.metadata.labels).toMatchObject(labels);
  });

  it("keeps a password that ACK quotes out of the result and the logs", async () => {
    const muster = start({
      secrets: { NODE_PASSWORD: "tooplainapassword" },
      config: ({ clusters }) => Object.assign(clusters[ACK], { login: { passwordSecret: "NODE_PASSWORD" } }),
    });
    muster.simulator.addPool(ACK, { name: "workers", login: "password" });

    const operation = await muster.run(join(ACK, [addMachine(muster, ACK)]));

    expect(operation.targets[0]?.error?.message).toContain("InvalidParameter.Password");
    expect(JSON.stringify([operation, muster.logs, [...muster.histories]])).not.toContain("tooplainapassword");
  });

  it.each([false, true])("loses only the machine that ACK turns down (in the task: %s)", async (refusesInTask) => {
    const muster = start({
      parts: ({ transport }, { simulator }) => ({
        transport(request) {
          if (request.headers["x-acs-action"] === ATTACH) simulator.model.machines.get("i-bad").inScalingGroup = true;
          return transport(request);
        },
      }),
    });
    muster.simulator.pool(ACK, "workers").cluster.refusesInTask = refusesInTask;
    const ids = muster.simulator.addInstances({ cluster: ACK, ids: ["i-good", "i-bad"] });

    const operation = await muster.run(join(ACK, ids));

    expect(operation.status).toBe("partial");
    expect(operation.targets.find(({ id }) => id === "i-bad")?.error?.message).toContain("scaling group");
    expectInService(muster, "i-good");
    expectUntouched(muster, "i-bad");
  });
});

describe.each(["member", "nothing"] as const)("a failed join on ACK that leaves %s", (failedJoinLeaves) => {
  it.each([0, 1])("is undone with one wipe, and buys nothing, with %i replies lost", async (lost) => {
    const muster = start();
    const id = addMachine(muster, ACK, { behaviour: "init-fails", failedJoinLeaves });
    for (const action of [ATTACH, "RemoveNodePoolNodes"]) muster.simulator.failNext(action, "lostReply", lost);

    const operation = await muster.run(join(ACK, [id]));

    expect([outcomes(operation), errorCodes(operation)]).toEqual([["rolled-back"], ["node-failed"]]);
    expectFree(muster, id);
    expect(muster.simulator.instance(id).diskWipes).toBe(1);
    expect(muster.simulator.pool(ACK, "workers").desired).toBe(0);
  });
});

describe("an undo on ACK", () => {
  it("reports a pool that a failed join has left buying a machine", async () => {
    const muster = start();
    const id = addMachine(muster, ACK, { behaviour: "init-fails", failedJoinLeaves: "raised-size" });

    const operation = await muster.run(join(ACK, [id]));

    expect(operation.targets).toMatchObject([{ outcome: "needs-attention", leftovers: [{ code: "pool-will-buy" }] }]);
    expectFree(muster, id);
  });

  it("runs even under `keep` for a machine that the cloud has dropped, and names what the pool bought", async () => {
    const muster = start();
    const id = addMachine(muster, ACK, { behaviour: "init-fails", failedJoinLeaves: "raised-size" });

    const operation = await muster.run(join(ACK, [id], { onFailure: "keep" }));

    expect(operation.targets).toMatchObject([{ outcome: "needs-attention", leftovers: [{ code: "pool-will-buy" }] }]);
    expectFree(muster, id);
  });

  it("outwaits a list that has yet to show what a pool bought for a join that it dropped", async () => {
    const muster = start({ timing: { giveUpSeconds: 500 } });
    muster.simulator.turnOn("slow-lists");
    const id = addMachine(muster, ACK, { behaviour: "never-ready", failedJoinLeaves: "raised-size" });

    const operation = await muster.run(join(ACK, [id], { timeoutMinutes: 2 }));

    expect(operation.targets).toMatchObject([
      { leftovers: [{ code: "pool-will-buy", message: expect.stringContaining("has since bought") }] },
    ]);
  });

  it("names the machine that a pool bought when it dropped a failed join during an unanswered detach", async () => {
    const muster = start();
    const id = addMachine(muster, ACK, { behaviour: "init-fails", failedJoinLeaves: "raised-size" });
    muster.simulator.failNext("RemoveNodePoolNodes", "serverError");
    const submitted = await muster.submit(join(ACK, [id]));
    await muster.until(() => calls(muster, ATTACH) === 1);

    await muster.ask("POST", `/v1/operations/${submitted.id}/cancel`);
    await muster.until(() => calls(muster, "RemoveNodePoolNodes") === 1);
    // The undo cannot conclude until the pool has made up its size.
    muster.simulator.kubernetes(ACK).setOutage(true);
    await muster.until(() => [...muster.simulator.pool(ACK, "workers").members].some(({ machine }) => machine.bought));
    muster.simulator.kubernetes(ACK).setOutage(false);
    const operation = await muster.ended(submitted);

    expect(calls(muster, "RemoveNodePoolNodes")).toBe(1);
    expect(operation.targets).toMatchObject([{ outcome: "needs-attention", leftovers: [{ code: "pool-will-buy" }] }]);
    expect(operation.targets[0]?.leftovers?.[0]?.message).toContain("has since bought");
    expectFree(muster, id);
  });

  it("outwaits the task that keeps the pool busy", async () => {
    const muster = start();
    const id = addMachine(muster, ACK, { behaviour: "stuck" });

    const operation = await muster.run(join(ACK, [id], { timeoutMinutes: 6 }));

    expect([outcomes(operation), errorCodes(operation)]).toEqual([["rolled-back"], ["timed-out"]]);
    expectFree(muster, id);
  });

  it("learns from its task that it has failed", async () => {
    const muster = start();

    const operation = await muster.run(join(ACK, [addMachine(muster, ACK, { behaviour: "cleanup-fails" })]));

    expect(operation.targets).toMatchObject([{ outcome: "needs-attention", leftovers: [{ code: "detach-failed" }] }]);
  });
});

describe("an unanswered attach on ACK", () => {
  it.each([
    ["lostReply", 1],
    ["timeout", 1],
    ["serverError", 2],
  ] as const)("after a %s is sent %i times in all, and wipes once", async (fault, times) => {
    const muster = start({ timing: { listLagSeconds: 90 } });
    const id = addMachine(muster, ACK);
    muster.simulator.failNext(ATTACH, fault);

    expect((await muster.run(join(ACK, [id]))).status).toBe("succeeded");
    expectInService(muster, id);
    expect(calls(muster, ATTACH)).toBe(times);
  });

  it("is not sent again when it failed before any list showed it", async () => {
    const muster = start({ timing: { listLagSeconds: 90, joinSeconds: [60, 60] } });
    const id = addMachine(muster, ACK, { behaviour: "init-fails", failedJoinLeaves: "nothing" });
    muster.simulator.failNext(ATTACH, "lostReply");

    expect(outcomes(await muster.run(join(ACK, [id])))).toEqual(["rolled-back"]);
    expect(muster.simulator.instance(id).diskWipes).toBe(1);
  });
});

it("does not call a cancelled removal rolled back, if its unanswered detach has come and failed unseen", async () => {
  const muster = start();
  const id = addMachine(muster, ACK, { pool: "workers", behaviour: "cleanup-fails" });
  muster.simulator.failNext("RemoveNodePoolNodes", "lostReply");
  const operation = await muster.submit({ kind: "remove", clusterId: ACK, nodes: [id] });
  await muster.until(() => calls(muster, "RemoveNodePoolNodes") === 1);
  muster.simulator.setFaults({ serverError: 1 });
  await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);
  await muster.wait(240);
  muster.simulator.setFaults({});

  expect((await muster.ended(operation)).targets).toMatchObject([{ leftovers: [{ code: "detach-failed" }] }]);
});
