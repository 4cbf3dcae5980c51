import { expect, it } from "vitest";
import { Unavailable } from "../../lib/core/errors.ts";
import type { Collection, Store, Stored } from "../../lib/core/ports/store.ts";
import { poolLocks } from "../../lib/core/records/machines.ts";
import { operationKey, operations } from "../../lib/core/records/operation.ts";
import type { Harness } from "../support/harness.ts";
import { addMachine, CONSENT, expectFree, expectInService, join, outcomes, start } from "../support/scenario.ts";

const CLUSTER = "vke-demo";

/** A store that awaits `hook` before each write. */
function hooked(store: Store, hook: (collection: string, record: unknown) => unknown): Store {
  return Object.assign(Object.create(store), {
    async create<T>(collection: Collection<T>, record: T) {
      await hook(collection.name, record);
      return store.create(collection, record);
    },
    async replace<T>(collection: Collection<T>, record: Stored<T>) {
      await hook(collection.name, record);
      return store.replace(collection, record);
    },
  });
}

/** Stops each execution as it starts, until the tick gives its operation up. */
function stopUntil(muster: Harness, isOver: () => boolean) {
  return muster.until(() => {
    for (const name of muster.engine.runningNames) muster.engine.abort(name);
    return isOver();
  });
}

/** The first write of a target stalls until its operation has been cancelled and has ended. */
function startWithLateValidation() {
  let wake: (() => void) | undefined;
  const stall = (collection: string) =>
    collection === "target" && !wake && new Promise<void>((resolve) => (wake = resolve));
  const muster = start({ parts: ({ store }) => ({ store: hooked(store, stall) }) });
  async function cancelThenWake(operation: { id: string }) {
    await muster.until(() => wake !== undefined);
    await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);
    await stopUntil(muster, () => true);
    await muster.ended(operation);
    wake?.();
    await muster.wait(10);
  }
  return { muster, cancelThenWake };
}

async function joinThatIsGivenUp(muster: Harness, id: string, more: object = {}) {
  muster.simulator.setBehaviour(id, "stuck");
  const operation = await muster.submit(join(CLUSTER, [id], more));
  await muster.until(() => muster.simulator.instance(id).phase === "creating");
  await stopUntil(muster, () => muster.logs.some(({ message }) => message === "operation ended"));
  expect(outcomes(await muster.operation(operation.id))).toEqual(["needs-attention"]);
  muster.simulator.setBehaviour(id, "healthy");
  await muster.wait(300);
  return operation;
}

it("releases the nodes of a rollback-all join in the cleanup after it was given up", async () => {
  const muster = start();
  const id = addMachine(muster, CLUSTER);
  const operation = await joinThatIsGivenUp(muster, id, { onFailure: "rollback-all" });

  await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);

  expect((await muster.ended(operation, 1)).status).toBe("succeeded");
  expectInService(muster, id);
});

it.each([
  ["ack-demo", "RemoveNodePoolNodes"],
  ["cce-demo", "RemoveNode"],
])("learns in a cleanup on %s that an unanswered undo never arrived", async (cluster, action) => {
  const muster = start();
  const id = addMachine(muster, cluster, { behaviour: "never-ready" });
  const record = () => muster.store.get(operations, operationKey(operation.id));
  muster.simulator.failNext(action, "serverError");
  const operation = await muster.submit(join(cluster, [id], { timeoutMinutes: 5 }));
  await muster.until(async () => (await record())?.work.intent?.action === "detach");
  muster.simulator.setFaults({ serverError: 1 });
  await stopUntil(muster, () => muster.logs.some(({ message }) => message === "operation ended"));
  muster.simulator.setFaults({});

  await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);
  expect((await muster.ended(operation, 1)).targets).toMatchObject([{ leftovers: [{ code: "detach-failed" }] }]);
  await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);

  expect(outcomes(await muster.ended(operation, 1))).toEqual(["rolled-back"]);
  expectFree(muster, id);
});

it("takes its pool's lock again for a cleanup", async () => {
  let locksTaken = 0;
  const count = (collection: string) => (locksTaken += Number(collection === poolLocks.name));
  const muster = start({ parts: ({ store }) => ({ store: hooked(store, count) }) });
  const operation = await joinThatIsGivenUp(muster, addMachine(muster, CLUSTER));
  locksTaken = 0;

  await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);
  await muster.ended(operation, 1);

  expect(locksTaken).toBe(1);
});

it("finishes giving an operation up when the first attempt is cut short", async () => {
  let isBroken = true;
  const refuse = (collection: string) => {
    if (isBroken && collection === "target") throw new Unavailable("The store is down");
  };
  const muster = start({ parts: ({ store }) => ({ store: hooked(store, refuse) }) });
  const id = addMachine(muster, CLUSTER, { pool: "workers" });
  const operation = await muster.submit({ kind: "remove", clusterId: CLUSTER, nodes: [id], ...CONSENT });
  await muster.until(async () => (await muster.operation(operation.id)).error !== undefined);
  isBroken = false;
  await muster.restart();

  expect(outcomes(await muster.ended(operation, 1))).toEqual(["refused"]);
  expect(muster.simulator.instance(id).pool).toBe("workers");
});

it("leaves no lock behind when a validation wakes up after its operation has ended", async () => {
  const { muster, cancelThenWake } = startWithLateValidation();
  const id = addMachine(muster, CLUSTER, { pool: "workers" });
  const selector = `kubernetes.io/hostname=${muster.simulator.instance(id).node?.metadata.name}`;
  const request = { kind: "remove", clusterId: CLUSTER, selector, ...CONSENT };
  const operation = await muster.submit(request);
  await cancelThenWake(operation);

  expect(outcomes(await muster.run(request))).toEqual(["succeeded"]);
});

it("reports as refused a machine whose first record lands after its operation has ended", async () => {
  const { muster, cancelThenWake } = startWithLateValidation();
  const operation = await muster.submit(join(CLUSTER, muster.simulator.addInstances({ cluster: CLUSTER, count: 2 })));
  await cancelThenWake(operation);

  const { targets } = await muster.operation(operation.id);
  expect(targets.map(({ outcome, error }) => `${outcome} ${error?.code}`).toSorted()).toEqual([
    "refused cancelled",
    "refused not-reached",
  ]);
});

it("ends a cancelled join although its validation records a machine after the cancel", async () => {
  let writes = 0;
  let wake = () => {};
  const stall = (collection: string) => {
    if (collection !== "target") return undefined;
    writes++;
    if (writes === 2) return new Promise<void>((resolve) => (wake = resolve));
    // The third is the cancel's refusal of the machine that was recorded in time.
    if (writes === 3) wake();
    return undefined;
  };
  // The late validation gets no further than its locks.
  let isLockable = true;
  const hook = (collection: string) =>
    collection === "instance-lock" && !isLockable ? new Promise(() => {}) : stall(collection);
  const muster = start({ parts: ({ store }) => ({ store: hooked(store, hook) }) });
  const operation = await muster.submit(join(CLUSTER, muster.simulator.addInstances({ cluster: CLUSTER, count: 2 })));
  await muster.until(() => writes === 2);
  isLockable = false;
  await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);
  await stopUntil(muster, () => true);

  expect(outcomes(await muster.ended(operation, 1))).toEqual(["refused", "refused"]);
});

it("names the pool as a leftover when a scale is given up with its order open", async () => {
  const muster = start();
  muster.simulator.pool(CLUSTER, "workers").supply = { machines: 0, limit: "stock" };
  const operation = await muster.submit({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", by: 1 });
  await muster.until(() => muster.simulator.pool(CLUSTER, "workers").desired === 1);
  muster.simulator.setFaults({ serverError: 1 });

  const { status, targets } = await muster.ended(operation);

  expect(status).toBe("needs-attention");
  expect(targets).toMatchObject([{ leftovers: [{ code: "pool-will-buy" }] }]);
});

it.each([
  ["sync", {}, (id) => ({ machines: [{ id, pool: "workers" }] })],
  ["scale", {}, (id) => ({ nodePoolId: "workers", by: 1, standby: [id] })],
  ["move", { pool: "system" }, (id) => ({ nodes: [id], to: { nodePoolId: "workers" } })],
])("the cleanup of a %s that never started its join shows the disk that this erases", async (kind, machine, rest) => {
  let isDown = true;
  const refuseJoins = (_, record) => {
    if (isDown && record.request?.kind === "join") throw new Unavailable("The store is down");
  };
  const muster = start({ parts: ({ store }) => ({ store: hooked(store, refuseJoins) }) });
  const id = addMachine(muster, "ack-demo", machine);
  const operation = await muster.ended(
    await muster.submit({ kind, clusterId: "ack-demo", ...rest(id), ...CONSENT }),
    1.5,
  );
  expect([operation.status, muster.simulator.instance(id).diskWipes]).toEqual(["needs-attention", 0]);
  isDown = false;

  const { targets, planDigest } = await muster.ask("POST", `/v1/operations/${operation.id}/cleanup/plan`);
  await muster.ended(await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`, { planDigest }));

  expect(targets[0].erases).toContainEqual({ disk: "system", when: "attach" });
  expect(muster.simulator.instance(id)).toMatchObject({ pool: "workers", diskWipes: 1 });
});

it("keeps a machine from a rival that read its holder's target just before it was given up", async () => {
  let wake: (() => void) | undefined;
  let holder = "";
  const muster = start({
    parts: ({ store }) => ({
      store: Object.assign(Object.create(store), {
        async get(collection, key) {
          const record = await store.get(collection, key);
          if (!wake && collection.name === "target" && key.partition === holder)
            await new Promise<void>((resolve) => (wake = resolve));
          return record;
        },
      }),
    }),
  });
  const id = addMachine(muster, CLUSTER, { behaviour: "stuck" });
  const first = await muster.submit(join(CLUSTER, [id]));
  await muster.until(() => muster.simulator.instance(id).phase === "creating");
  muster.engine.abort(`${first.id}-1`);
  holder = first.id;
  const rival = await muster.submit(join(CLUSTER, [id]));
  await muster.until(() => {
    for (const name of muster.engine.runningNames) if (name.startsWith(first.id)) muster.engine.abort(name);
    return muster.logs.some(({ message }) => message === "operation ended");
  });

  wake();

  expect((await muster.ended(rival)).targets).toMatchObject([{ outcome: "refused", error: { code: "quarantined" } }]);
});
