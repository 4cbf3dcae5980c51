import { expect, it } from "vitest";
import type { Harness } from "../../support/harness.ts";
import { addMachine, CONSENT, expectFree } from "../../support/scenario.ts";
import { decide, startWithRules } from "./set-up.ts";

const CLUSTER = "vke-demo";
const REMOVAL = { kind: "remove", clusterId: CLUSTER, selector: "old=yes", ...CONSENT };

async function addOldNode(muster: Harness) {
  const id = addMachine(muster, CLUSTER, { pool: "workers" });
  await muster.run({
    kind: "configure",
    clusterId: CLUSTER,
    nodes: [id],
    kubernetesConfig: { labels: { old: "yes" } },
  });
  return id;
}

it("shows the approver what a selector matches, and removes nothing if it has come to match more", async () => {
  const muster = startWithRules({ kinds: ["remove"] });
  const shown = await addOldNode(muster);
  const operation = await muster.submit(REMOVAL);
  const later = await addOldNode(muster);

  await decide(muster, "approve", operation);

  expect(operation.targets).toMatchObject([{ id: shown }]);
  expect(await muster.ended(operation)).toMatchObject({ status: "failed", error: { code: "approval-outdated" } });
  expect([shown, later].map((id) => muster.simulator.instance(id).pool)).toEqual(["workers", "workers"]);
});

it("runs an approved removal although other pods are on the node by then", async () => {
  const muster = startWithRules({ kinds: ["remove"] });
  const id = await addOldNode(muster);
  const { planDigest } = await muster.ask("POST", "/v1/plans", REMOVAL);
  const operation = await muster.submit({ ...REMOVAL, planDigest });
  muster.simulator.kubernetes(CLUSTER).addPod({ node: muster.simulator.instance(id).node?.metadata.name });

  await decide(muster, "approve", operation);

  expect((await muster.ended(operation)).status).toBe("succeeded");
  expectFree(muster, id);
});

it("refuses a request that grows past a rule's number before its work begins", async () => {
  const muster = startWithRules({ kinds: ["remove"], minNodes: 2 });
  await addOldNode(muster);
  const { start } = muster.engine;
  muster.engine.start = (workflow, ...rest) =>
    workflow === "remove" ? Promise.reject(new Error("down")) : start.call(muster.engine, workflow, ...rest);
  const operation = await muster.submit(REMOVAL);
  await addOldNode(muster);
  muster.engine.start = start;

  expect(operation.status).toBe("running");
  expect(await muster.ended(operation)).toMatchObject({ status: "failed", error: { code: "approval-required" } });
});

it("holds a move to the rule on removals, and asks once for all its parts", async () => {
  const muster = startWithRules({ kinds: ["remove"] });
  const id = await addOldNode(muster);
  const operation = await muster.submit({ ...REMOVAL, kind: "move", to: { nodePoolId: "system" } });
  expect(operation.status).toBe("awaiting-approval");

  await decide(muster, "approve", operation);

  expect((await muster.ended(operation)).status).toBe("succeeded");
  expect(muster.simulator.instance(id).pool).toBe("system");
});

it.each([
  ["remove", "buys", { size: 2 }, false],
  ["remove", "joins", { size: 2, standby: "free" }, false],
  ["remove", "removes", { size: 0, standby: "member" }, true],
  ["join", "buys", { size: 2 }, false],
  ["join", "joins", { size: 2, standby: "free" }, true],
  ["join", "removes", { size: 0, standby: "member" }, false],
])("holds a scale to a rule on %s only if it does that: it %s", async (kind, _does, fields, isHeld) => {
  const muster = startWithRules({ kinds: [kind] });
  const ids = { member: addMachine(muster, CLUSTER, { pool: "workers" }), free: addMachine(muster, CLUSTER) };
  const standby = "standby" in fields ? [fields.standby === "free" ? ids.free : ids.member] : undefined;
  const request = { kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", ...fields, standby, ...CONSENT };

  const operation = await muster.submit(request);

  expect(operation.status).toBe(isHeld ? "awaiting-approval" : "running");
  if (isHeld) await decide(muster, "approve", operation);
  expect((await muster.ended(operation)).status).toBe("succeeded");
});

it.each([
  [{ size: 3 }, { status: "failed", error: { code: "approval-outdated" } }, 1],
  [{ by: 1 }, { status: "succeeded" }, 2],
])("buys no more than was approved when the pool has shrunk meanwhile: %j", async (change, outcome, size) => {
  const muster = startWithRules({ kinds: ["scale"] });
  const ask = (more: object) => muster.submit({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", ...more });
  const approve = async (operation: { id: string }) => {
    await decide(muster, "approve", operation);
    return muster.ended(operation);
  };
  await approve(await ask({ size: 2 }));
  const waiting = await ask(change);
  await approve(await ask({ size: 1 }));

  expect(await approve(waiting)).toMatchObject(outcome);
  expect(muster.simulator.pool(CLUSTER, "workers").members.size).toBe(size);
});
