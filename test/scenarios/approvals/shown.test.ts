import { describe, expect, it } from "vitest";
import { operationKey, operations } from "../../../lib/core/records/operation.ts";
import type { Plan } from "../../../lib/core/views/plan.ts";
import { approveOperation } from "../../../lib/operations/approvals/decide.ts";
import type { Harness } from "../../support/harness.ts";
import { addMachine, CONSENT, errorCodes, expectFree, expectUntouched, join, start } from "../../support/scenario.ts";
import { decide, lockMachine, startWithRules } from "./set-up.ts";

const CLUSTER = "vke-demo";

function planOf(muster: Harness, verb: string, { id }: { id: string }): Promise<Plan> {
  return muster.ask("POST", `/v1/operations/${id}/${verb}/plan`, undefined, { token: "viewer" });
}

function agree(muster: Harness, verb: string, operation: { id: string }, { planDigest }: Plan) {
  return decide(muster, verb, operation, "operator", { planDigest });
}

function erased({ targets }: Plan) {
  return Object.fromEntries(
    targets.flatMap(({ id, erases }) =>
      erases.length > 0 ? [[id, [...new Set(erases.map(({ disk }) => disk))]]] : [],
    ),
  );
}

describe("an approval", () => {
  async function readWhileOneIsLocked() {
    const muster = startWithRules({ kinds: ["join"], minNodes: 2 });
    const [free, locked] = [addMachine(muster, CLUSTER), addMachine(muster, CLUSTER)];
    const operation = await muster.submit(join(CLUSTER, [free, locked]));
    const unlock = await lockMachine(muster, CLUSTER, locked);
    return { muster, free, locked, operation, unlock, read: await planOf(muster, "approve", operation) };
  }

  it("that is sent twice is not told that nothing was done, if the other copy has started the work", async () => {
    const { muster, operation, read } = await readWhileOneIsLocked();
    const stale = [await muster.store.get(operations, operationKey(operation.id))];
    await agree(muster, "approve", operation, read);
    await muster.wait(60);
    const get = muster.store.get.bind(muster.store);
    const store = Object.assign(Object.create(muster.store), {
      get: async (kind, key) => (kind === operations && stale.pop()) || get(kind, key),
    });
    const { by } = (await get(operations, operationKey(operation.id))).approval.grant;
    const actor = muster.deps.config.tokens.find(({ name }) => name === by);
    const command = { operationId: operation.id, actor, source: "api", planDigest: read.planDigest };

    expect(await muster.settle(approveOperation({ ...muster.deps, store }, command))).toMatchObject({
      id: operation.id,
    });
  });

  it("gets a 409 and the new plan if a second machine has become free", async () => {
    const { muster, free, locked, operation, unlock, read } = await readWhileOneIsLocked();
    await unlock();

    const { status, body } = await agree(muster, "approve", operation, read);

    expect(erased(read)).toEqual({ [free]: ["system"] });
    expect([status, body.code]).toEqual([409, "plan-changed"]);
    expect(erased(body.plan)).toEqual({ [free]: ["system"], [locked]: ["system"] });
    expect((await muster.operation(operation.id)).status).toBe("awaiting-approval");
    expectUntouched(muster, free);

    expect(body.plan.planDigest).toBe((await muster.ask("POST", "/v1/plans", operation.request)).planDigest);
    await agree(muster, "approve", operation, body.plan);
    expect((await muster.ended(operation)).status).toBe("succeeded");
  });

  it("does not reach a machine that becomes free between the click and the first step", async () => {
    const { muster, locked, operation, unlock, read } = await readWhileOneIsLocked();
    const { start } = muster.engine;
    muster.engine.start = () => Promise.reject(new Error("down"));
    await agree(muster, "approve", operation, read);
    await unlock();
    muster.engine.start = start;

    expect((await muster.ended(operation)).error?.code).toBe("approval-outdated");
    expectUntouched(muster, locked);
  });

  it("cannot allow more than whoever asked has seen", async () => {
    const muster = startWithRules({ kinds: ["join"] });
    const ids = [addMachine(muster, CLUSTER), addMachine(muster, CLUSTER)];
    const unlock = await lockMachine(muster, CLUSTER, ids[1] ?? "");
    const operation = await muster.submit(join(CLUSTER, ids));
    await unlock();

    const plan = await planOf(muster, "approve", operation);

    expect(plan.error?.code).toBe("approval-outdated");
    expect(await agree(muster, "approve", operation, plan)).toMatchObject({
      status: 409,
      body: plan.error && { code: plan.error.code },
    });
  });

  it("is not asked for a request that lacks a consent", async () => {
    const muster = startWithRules({});
    const request = join("cce-demo", [addMachine(muster, "cce-demo")], { confirmDataDiskWipe: false });

    const { status, body } = await muster.call("POST", "/v1/operations", request);

    expect([status, body]).toMatchObject([
      422,
      { code: "consent-required", errors: [{ path: "confirmDataDiskWipe" }] },
    ]);
    expect((await muster.ask("GET", "/v1/operations")).items).toEqual([]);
  });

  it("bounds the parts of an operation, which look at their machines later", async () => {
    const muster = startWithRules({ kinds: ["move"] });
    const id = addMachine(muster, CLUSTER, { pool: "workers" });
    const move = { kind: "move", clusterId: CLUSTER, nodes: [id], to: { nodePoolId: "system" }, ...CONSENT };
    const operation = await muster.submit(move);
    await decide(muster, "approve", operation);
    await muster.until(() => muster.simulator.instance(id).phase === "deleting");
    // From now on a join to that pool would format a data disk, which the approver's plan did not show.
    const { membership } = muster.deps.cloud(muster.deps.config.clusters[CLUSTER]?.account ?? "");
    const checkPool = membership.checkPool.bind(membership);
    membership.checkPool = (order) => ({ ...checkPool(order), erasesDataDisks: order.pool?.name === "system" });

    const ended = await muster.ended(operation);

    expect(ended.targets).toMatchObject([{ outcome: "rolled-back", error: { code: "plan-changed" } }]);
    expect(muster.simulator.instance(id).pool).toBe("workers");
  });
});

describe("a cancel", () => {
  it.each([
    ["vke-demo", ["system"]],
    ["ack-demo", undefined],
    ["cce-demo", ["system", "data"]],
  ])("of a join on %s says what it erases there, and of which machine", async (cluster, disks) => {
    const muster = start();
    const [canary, waiting] = [addMachine(muster, cluster), addMachine(muster, cluster)].sort();
    const operation = await muster.submit(join(cluster, [canary ?? "", waiting ?? ""], { canary: 1 }));
    await muster.wait(20);
    const attached = (await muster.operation(operation.id)).targets.find(({ phase }) => phase === "joining")?.id ?? "";

    const plan = await planOf(muster, "cancel", operation);

    expect(erased(plan)).toEqual(disks ? { [attached]: disks } : {});
    expect((await agree(muster, "cancel", operation, plan)).status).toBe(202);
    await muster.ended(operation);
    expect(muster.simulator.instance(attached).diskWipes).toBe(disks ? 2 : 1);
    expectUntouched(muster, (attached === canary ? waiting : canary) ?? "");
  });

  it("gets a 409 once another wave has been attached, and none because a machine has finished", async () => {
    const muster = start();
    const [canary, quick] = [addMachine(muster, CLUSTER), addMachine(muster, CLUSTER)];
    const stuck = addMachine(muster, CLUSTER, { behaviour: "never-ready" });
    const operation = await muster.submit(join(CLUSTER, [canary, quick, stuck], { canary: 1 }));
    const phaseOf = (id: string) => muster.simulator.instance(id).phase;
    await muster.wait(20);
    const early = await planOf(muster, "cancel", operation);
    await muster.until(() => [canary, quick, stuck].every(phaseOf));

    const { status, body } = await agree(muster, "cancel", operation, early);
    expect([status, body.code]).toEqual([409, "plan-changed"]);
    expect(Object.keys(erased(body.plan))).toHaveLength(2);

    await muster.wait(600);
    expect(erased(await planOf(muster, "cancel", operation))).toEqual({ [stuck]: ["system"] });
    expect((await agree(muster, "cancel", operation, body.plan)).status).toBe(202);
    expect((await agree(muster, "cancel", operation, early)).status).toBe(202);
  });

  it("of a removal keeps one digest throughout, as it erases nothing", async () => {
    const muster = start();
    const nodes = [addMachine(muster, CLUSTER, { pool: "workers" }), addMachine(muster, CLUSTER, { pool: "workers" })];
    const operation = await muster.submit({ kind: "remove", clusterId: CLUSTER, nodes, ...CONSENT });
    const plan = await planOf(muster, "cancel", operation);
    await muster.until(() => nodes.some((id) => muster.simulator.instance(id).phase === "deleting"));

    expect(erased(await planOf(muster, "cancel", operation))).toEqual({});
    expect((await agree(muster, "cancel", operation, plan)).status).toBe(202);
  });

  it("of a move says that going back reinstalls the machine, also where leaving does not", async () => {
    const muster = start();
    const id = addMachine(muster, "ack-demo", { pool: "workers" });
    const move = { kind: "move", clusterId: "ack-demo", nodes: [id], to: { nodePoolId: "system" }, ...CONSENT };
    const operation = await muster.submit(move);
    await muster.until(() => muster.simulator.instance(id).phase === "deleting");

    expect(erased(await planOf(muster, "cancel", operation))).toEqual({ [id]: ["system"] });
  });

  it("of a scale-up names the machines that it destroys, and so does the outcome", async () => {
    const muster = start();
    const operation = await muster.submit({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", size: 2 });
    const { members } = muster.simulator.pool(CLUSTER, "workers");
    await muster.until(() => members.size === 2);
    const ordered = await planOf(muster, "cancel", operation);
    await muster.wait(30);
    const plan = await planOf(muster, "cancel", operation);

    expect(ordered.targets).toMatchObject([{ name: "workers", releaseCount: 2 }]);
    expect(plan.targets).toMatchObject([1, 2].map(() => ({ releases: true, erases: [] })));
    expect((await agree(muster, "cancel", operation, ordered)).status).toBe(202);
    const ended = await muster.ended(operation);
    expect(ended).toMatchObject({
      destroyedCount: 2,
      targets: plan.targets.map(({ id }) => ({ id, destroyed: true })),
    });
    expect(plan.targets.map(({ id }) => muster.simulator.instance(id).exists)).toEqual([false, false]);
    const { items } = await muster.ask("GET", `/v1/operations/${operation.id}/events`);
    expect(items.at(-1).message).toBe("Ended cancelled: 2 destroyed");
  });
});

it("calls destroyed only those nodes of a shrink that are", async () => {
  const muster = start();
  const scale = (more: object) => muster.run({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", ...more });
  const own = addMachine(muster, CLUSTER);
  const grown = await scale({ size: 2, standby: [own], buy: true, ...CONSENT });

  const { targets } = await scale({ size: 0, standby: [own], ...CONSENT });

  expect(grown.targets.map(({ destroyed }) => destroyed)).toEqual([undefined, undefined]);
  expect(targets.map(({ id, destroyed = false }) => destroyed === muster.simulator.instance(id).exists)).toEqual([
    false,
    false,
  ]);
});

describe("a cleanup", () => {
  async function leaveOver() {
    const muster = start();
    const id = addMachine(muster, CLUSTER, { behaviour: "cleanup-fails" });
    return { muster, id, operation: await muster.run(join(CLUSTER, [id])) };
  }

  it("says what it erases, and runs only under that plan's digest", async () => {
    const { muster, id, operation } = await leaveOver();
    muster.simulator.setBehaviour(id, "healthy");
    const plan = await planOf(muster, "cleanup", operation);

    const stale = await agree(muster, "cleanup", operation, { ...plan, planDigest: "0".repeat(64) });
    await agree(muster, "cleanup", operation, plan);

    expect(erased(plan)).toEqual({ [id]: ["system"] });
    expect(stale).toMatchObject({ status: 409, body: { code: "plan-changed", plan } });
    await muster.ended(operation);
    expectFree(muster, id);
  });

  it("never calls a machine kept that has ceased to exist", async () => {
    const { muster, id, operation } = await leaveOver();
    muster.simulator.destroyInstance(id);
    const cleanUp = async () => muster.ended((await decide(muster, "cleanup", operation)).body);

    expect((await cleanUp()).targets).toMatchObject([{ leftovers: [{ code: "machine-missing" }] }]);
    const ended = await cleanUp();

    expect([ended.status, ended.targets[0]?.outcome, ...errorCodes(ended)]).toEqual([
      "failed",
      "missing",
      "machine-missing",
    ]);
  });
});
