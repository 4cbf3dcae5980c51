import { describe, expect, it } from "vitest";
import { stepHandlers } from "../../functions/steps/index.ts";
import { Unavailable } from "../../lib/core/errors.ts";
import { type PoolLock, poolLocks } from "../../lib/core/records/machines.ts";
import { operationKey, operations } from "../../lib/core/records/operation.ts";
import { type Target, targets } from "../../lib/core/records/target.ts";
import { Ledger } from "../../lib/operations/ledger.ts";
import { endOperation } from "../../lib/operations/lifecycle.ts";
import { unlockPools } from "../../lib/operations/locks.ts";
import type { Harness } from "../support/harness.ts";
import { addMachine, CONSENT, join, KUBEADM, outcomes, start, TEAM_LABEL } from "../support/scenario.ts";

const CLUSTER = "vke-demo";

const REQUESTS: Record<string, (id: string) => object> = {
  configure: (id) => ({ kind: "configure", clusterId: CLUSTER, nodes: [id], kubernetesConfig: { labels: TEAM_LABEL } }),
  remove: (id) => ({ kind: "remove", clusterId: CLUSTER, nodes: [id], ...CONSENT }),
  join: (id) => join(CLUSTER, [id]),
  move: (id) => ({
    kind: "move",
    clusterId: CLUSTER,
    nodes: [id],
    to: { nodePoolId: "workers", kubernetesConfig: { labels: TEAM_LABEL } },
    ...CONSENT,
  }),
};

async function stopAndCancel(muster: Harness, operation: { id: string }) {
  muster.engine.abort(muster.engine.runningNames.at(-1) ?? "");
  await muster.ask("POST", `/v1/operations/${operation.id}/cancel`);
  return muster.ended(operation);
}

/** The first patch hangs. Its execution is stopped and its operation cancelled, and only then does it go on. */
async function cancelUnderAPatch(kind: string) {
  let resume: (() => void) | undefined;
  const muster = start({
    parts: ({ transport }) => ({
      async transport(request) {
        if (request.method !== "PATCH" || resume) return transport(request);
        await new Promise<void>((resolve) => {
          resume = resolve;
        });
        return transport(request);
      },
    }),
  });
  const id = addMachine(muster, CLUSTER, { pool: "workers" });
  const settings = () => {
    const { metadata, spec } = muster.simulator.instance(id).node ?? {};
    return { labels: metadata?.labels, annotations: metadata?.annotations, spec };
  };
  const before = settings();
  const operation = await muster.submit(REQUESTS[kind]?.(id) ?? {});
  await muster.until(() => resume !== undefined);
  const ended = await stopAndCancel(muster, operation);
  resume?.();
  await muster.wait(10);
  return { ended, before, after: settings() };
}

describe.each(Object.keys(REQUESTS))("a %s of a member", (kind) => {
  it("stays rolled back when its patch arrives after the undo", async () => {
    const { ended, before, after } = await cancelUnderAPatch(kind);

    expect(outcomes(ended)).toEqual(["rolled-back"]);
    expect(after).toEqual(before);
  });
});

describe.each(["ack-demo", "cce-demo"])("a detach on %s whose reply is lost, and which then fails", (cluster) => {
  it("is reported as failed, and a cleanup sends it again", async () => {
    let losesReplies = true;
    const muster = start({
      parts: ({ transport }) => ({
        async transport(request) {
          const reply = await transport(request);
          if (losesReplies && muster.simulator.instance(id).phase === "deleting" && request.method !== "GET") {
            losesReplies = false;
            throw new Unavailable("No answer");
          }
          return reply;
        },
      }),
    });
    const id: string = addMachine(muster, cluster, { pool: "workers", behaviour: "cleanup-fails" });

    const operation = await muster.run({ kind: "remove", clusterId: cluster, nodes: [id], ...CONSENT });
    expect(losesReplies).toBe(false);
    expect(operation.targets[0]?.leftovers).toMatchObject([{ code: "detach-failed" }]);

    muster.simulator.setBehaviour(id, "healthy");
    await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);
    expect(outcomes(await muster.ended(operation))).toEqual(["succeeded"]);
    expect(muster.simulator.instance(id)).toMatchObject({ exists: true, pool: null });
  });
});

it("a step of an execution that has been replaced sends nothing", async () => {
  const waiting: (() => void)[] = [];
  const muster = start({
    handlers: (handlers) => ({
      ...handlers,
      async addToNodePool(event) {
        if (waiting.length < 2) await new Promise<void>((resolve) => waiting.push(resolve));
        return handlers.addToNodePool(event);
      },
    }),
  });
  const id = addMachine(muster, CLUSTER);
  const operation = await muster.submit(join(CLUSTER, [id]));
  await muster.until(() => waiting.length === 1);
  muster.engine.abort(`${operation.id}-1`);
  await muster.until(() => waiting.length === 2);

  waiting[0]?.();
  await muster.wait(20);
  expect(muster.simulator.instance(id).pool).toBeNull();
  waiting[1]?.();
  expect(outcomes(await muster.ended(operation))).toEqual(["succeeded"]);
});

it("a validation that wakes up in the middle of a removal changes none of its targets", async () => {
  let wake: (() => void) | undefined;
  const muster = start({
    handlers: (handlers, { store }) => ({
      ...handlers,
      async validateRequest(event) {
        // Its twin has read the operation, and hangs before it reads the targets.
        const list = store.list;
        await new Promise<void>((hangs) => {
          store.list = async (...args) => {
            store.list = list;
            hangs();
            await new Promise<void>((resolve) => (wake = resolve));
            return store.list(...args);
          };
          handlers.validateRequest(event).catch(() => {});
        });
        return handlers.validateRequest(event);
      },
    }),
  });
  const id = addMachine(muster, CLUSTER, { pool: "workers" });
  const nodes = [muster.simulator.instance(id).node?.metadata.name];
  const operation = await muster.submit({ kind: "remove", clusterId: CLUSTER, nodes, ...CONSENT });
  await muster.until(() => muster.simulator.instance(id).pool === null);
  await muster.wait(3);

  wake?.();

  expect((await muster.ended(operation)).targets).toMatchObject([{ id, outcome: "succeeded" }]);
});

it.each(["not Ready yet", "Ready"])(
  "a late attach leaves alone the Node, %s, of a twin that sent it and died",
  async (state) => {
    let wake: (() => void) | undefined;
    let isStarting = false;
    const muster = start({
      timing: { joinSeconds: [40, 40], registrationLeadSeconds: [20, 20] },
      parts: ({ transport }) => ({
        async transport(request) {
          if (isStarting && !wake && request.url.includes("hostname"))
            await new Promise<void>((resolve) => (wake = resolve));
          const reply = await transport(request);
          return request.url.includes("CreateNodes") ? new Promise(() => {}) : reply;
        },
      }),
      handlers: (handlers) => ({
        ...handlers,
        async addToNodePool(event) {
          if (isStarting) return handlers.addToNodePool(event);
          isStarting = true;
          const late = handlers.addToNodePool(event).catch(() => {});
          await muster.time.sleep(100);
          void handlers.addToNodePool(event);
          await late;
          throw new Unavailable("The handler is dead");
        },
      }),
    });
    const id = addMachine(muster, CLUSTER);
    const operation = await muster.submit(join(CLUSTER, [id]));
    const machine = () => muster.simulator.instance(id);
    await muster.until(() => (state === "Ready" ? machine().phase === "running" : machine().node !== null));
    const { uid } = machine().node.metadata;

    wake();

    expect(outcomes(await muster.ended(operation))).toEqual(["succeeded"]);
    expect(machine()).toMatchObject({ diskWipes: 1, node: { metadata: { uid } } });
  },
);

it.each([
  ["cce-demo", "desired size", undefined],
  ["cce-demo", "minimum", { enabled: true, min: 0, max: 3 }],
  ["vke-demo", "minimum", { enabled: true, min: 0, max: 3 }],
])("a scale on %s does not set the %s after a read that outlasted it", async (cluster, _, autoscaling) => {
  let wake: (() => void) | undefined;
  const hasOrdered = () => muster.store.items().some((item) => JSON.stringify(item).includes("isAnswered"));
  const muster = start({
    parts: ({ transport }) => ({
      async transport(request) {
        const reply = await transport(request);
        if (!wake && hasOrdered()) await new Promise<void>((resolve) => (wake = resolve));
        return reply;
      },
    }),
  });
  muster.simulator.addPool(cluster, { name: "night", autoscaling });
  const pool = () => muster.simulator.state().pools.find(({ name }) => name === "night");
  const before = pool();
  const operation = await muster.submit({ kind: "scale", clusterId: cluster, nodePoolId: "night", size: 1 });
  await muster.until(() => wake !== undefined);
  await stopAndCancel(muster, operation);

  wake();
  await muster.wait(10);

  expect(pool()).toEqual(before);
});

it("a join of a host makes no token after a write that outlasted it", async () => {
  let wake: (() => void) | undefined;
  const muster = start({
    parts: ({ store }) => ({
      store: Object.assign(Object.create(store), {
        async replace(collection, record) {
          const written = await store.replace(collection, record);
          if (!wake && record.join?.tokenIds.length > 0) await new Promise<void>((resolve) => (wake = resolve));
          return written;
        },
      }),
    }),
  });
  const operation = await muster.submit(join(KUBEADM, [addMachine(muster, KUBEADM)]));
  await muster.until(() => wake !== undefined);
  await stopAndCancel(muster, operation);

  wake();
  await muster.wait(10);

  expect(muster.simulator.model.clusters.get(KUBEADM).kubernetes.bootstrap.history).toEqual([]);
});

/** Holds the first run of a step, once it has read its operation and targets, while a second run does the work. */
function startWithLateTwin(step: string, isDue = (_target: Target) => true) {
  const twin = { wake: undefined, isDue: true };
  const muster = start({
    handlers: (handlers, harness) => ({
      ...handlers,
      async [step](event) {
        const found = await harness.store.list(targets, event.state.operationId);
        if (!twin.isDue || !found.every(isDue)) return handlers[step](event);
        twin.isDue = false;
        const store = Object.assign(Object.create(harness.store), {
          async list(collection, ...range) {
            const found = await harness.store.list(collection, ...range);
            if (!twin.wake) await new Promise((resolve) => (twin.wake = resolve));
            return found;
          },
        });
        stepHandlers({ ...muster.deps, store })
          [step](event)
          .catch(() => {});
        await harness.time.sleep(100);
        return handlers[step](event);
      },
    }),
  });
  return { muster, twin };
}

it("a late validation that meets a rival's claim leaves its operation the pool's lock", async () => {
  const { muster, twin } = startWithLateTwin("validateRequest");
  const operation = await muster.submit({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", by: 1 });
  await muster.wait(5);
  const rival = await muster.submit(join(CLUSTER, [addMachine(muster, CLUSTER)]));
  await muster.wait(1);
  const pool = `${CLUSTER}/${muster.simulator.pool(CLUSTER, "workers").id}`;
  await muster.store.create(poolLocks, { pool, mode: "shared", operationId: rival.id });

  twin.wake();
  await muster.wait(1);

  expect(await muster.store.list(poolLocks, pool, "exclusive")).toMatchObject([{ operationId: operation.id }]);
});

it("a validation that freezes as it steps back does not free the pool's lock that a later one has taken", async () => {
  let wake: () => void;
  let claim: PoolLock;
  const muster = start({
    handlers: (handlers) => ({
      ...handlers,
      async validateRequest(event) {
        if (wake || !claim) return handlers.validateRequest(event);
        const store = Object.assign(Object.create(muster.store), {
          async replace(collection, record) {
            const written = await muster.store.replace(collection, record);
            if (record.work?.blockedSince) await new Promise((resolve) => (wake = resolve));
            return written;
          },
        });
        stepHandlers({ ...muster.deps, store })
          .validateRequest(event)
          .catch(() => {});
        while (!wake) await muster.time.sleep(100);
        await muster.store.delete(poolLocks, claim);
        return handlers.validateRequest(event);
      },
    }),
  });
  await muster.submit(join(CLUSTER, [addMachine(muster, CLUSTER, { behaviour: "stuck" })]));
  await muster.wait(30);
  const pool = `${CLUSTER}/${muster.simulator.pool(CLUSTER, "workers").id}`;
  [claim] = await muster.store.list(poolLocks, pool);
  const operation = await muster.submit({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", by: 1 });
  await muster.until(() => wake !== undefined);
  await muster.wait(10);

  wake();
  await muster.wait(1);

  expect(await muster.store.list(poolLocks, pool)).toMatchObject([{ mode: "exclusive", operationId: operation.id }]);
});

it("a late end of an operation leaves its cleanup the pool's lock", async () => {
  const muster = start();
  const id = addMachine(muster, CLUSTER, { behaviour: "cleanup-fails" });
  const { id: operationId } = await muster.run(join(CLUSTER, [id]));
  const asRead = await muster.store.get(operations, operationKey(operationId));
  const ledger = await Ledger.load(muster.deps, operationId);
  await muster.ask("POST", `/v1/operations/${operationId}/cleanup`);
  await muster.wait(5);

  const superseded = () => expect.unreachable("superseded");
  await expect(endOperation(muster.deps, asRead, ledger, superseded)).rejects.toThrow("superseded");

  const pool = `${CLUSTER}/${muster.simulator.pool(CLUSTER, "workers").id}`;
  expect(await muster.store.list(poolLocks, pool)).toMatchObject([{ operationId }]);
});

it("a wave that a late handler began without its pool reinstalls nothing beside a resize", async () => {
  const cluster = "ack-demo";
  const muster = start();
  const id = addMachine(muster, cluster, { pool: "workers" });
  muster.simulator
    .kubernetes(cluster)
    .addPod({ node: muster.simulator.instance(id).node.metadata.name, terminationSeconds: 25 });
  const roll = await muster.submit({ kind: "roll", clusterId: cluster, nodes: [id], action: "reimage", ...CONSENT });
  const rival = await muster.submit(join(CLUSTER, [addMachine(muster, CLUSTER, { behaviour: "stuck" })]));
  await muster.until(() => muster.simulator.instance(id).node.spec.unschedulable);
  const stored = await muster.store.get(operations, operationKey(roll.id));
  const [lock] = stored.work.poolLocks;
  await unlockPools(muster.store, [lock], stored.work.turn);
  await muster.store.replace(operations, { ...stored, work: { ...stored.work, poolLocks: [] } });
  const resize = await muster.store.create(poolLocks, { ...lock, mode: "exclusive", operationId: rival.id });

  await muster.wait(120);
  expect(muster.simulator.instance(id).diskWipes).toBe(0);

  await muster.store.delete(poolLocks, resize);
  expect((await muster.ended(roll)).status).toBe("succeeded");
});

it.each([
  ["checkScale", () => ({ kind: "scale", clusterId: CLUSTER, nodePoolId: "workers", by: 1 })],
  ["checkMove", (muster) => REQUESTS.move(addMachine(muster, CLUSTER, { pool: "system" }))],
])("a late %s does not take a child that is about to begin for one that has ended", async (step, request) => {
  let firstRound: { event: object; operation: object };
  let hasRun = false;
  const muster = start({
    handlers: (handlers) => ({
      ...handlers,
      async [step](event) {
        firstRound ??= { event, operation: await muster.store.get(operations, operationKey(event.state.operationId)) };
        return handlers[step](event);
      },
    }),
  });
  const create = muster.store.create.bind(muster.store);
  muster.store.create = async (collection, record) => {
    if (collection === operations && record.ancestors.length > 0 && !hasRun) {
      hasRun = true;
      const stale = [firstRound.operation];
      const store = Object.assign(Object.create(muster.store), {
        get: async (kind, key) => (kind === operations && stale.pop()) || muster.store.get(kind, key),
      });
      await stepHandlers({ ...muster.deps, store })
        [step](firstRound.event)
        .catch(() => {});
    }
    return create(collection, record);
  };

  const operation = await muster.run(request(muster));

  expect([hasRun, operation.status]).toEqual([true, "succeeded"]);
  expect(JSON.stringify(operation)).not.toMatch(/not-reached|unwanted/);
});

it("a late validation adds no machine to an operation that has begun", async () => {
  const { muster, twin } = startWithLateTwin("validateRequest");
  const kubernetes = muster.simulator.kubernetes(CLUSTER);
  const [first, second] = [1, 2].map(() => addMachine(muster, CLUSTER, { pool: "workers" }));
  const nameOf = (id: string) => muster.simulator.instance(id).node.metadata.name;
  const mark = (id: string) => kubernetes.editNode(nameOf(id), ({ metadata }) => (metadata.labels.old = "yes"));
  mark(first);
  kubernetes.addPod({ node: nameOf(first), terminationSeconds: 25 });
  const operation = await muster.submit({ kind: "remove", clusterId: CLUSTER, selector: "old=yes", ...CONSENT });
  await muster.wait(10);
  mark(second);

  twin.wake();

  expect((await muster.ended(operation)).targets).toMatchObject([{ id: first, outcome: "succeeded" }]);
  expect(muster.simulator.instance(second)).toMatchObject({ pool: "workers", diskWipes: 0 });
});

it("an operation ends although a late validation has recorded one more target for it", async () => {
  const muster = start();
  const operation = await muster.submit(REQUESTS.remove(addMachine(muster, CLUSTER, { pool: "workers" })));
  await muster.wait(5);
  await (await Ledger.load(muster.deps, operation.id)).open(["i-stray"]);

  const { targets } = await muster.ended(operation, 2);

  expect(targets).toMatchObject([{ outcome: "succeeded" }, { id: "i-stray", error: { code: "not-selected" } }]);
});

it("a late check of a cancelled join does not run its script in a host's next join", async () => {
  const { muster, twin } = startWithLateTwin("checkPhase");
  const id = addMachine(muster, KUBEADM);
  const [first, second] = ["echo first", "echo second"].map((script) => ({ initializeScript: btoa(script) }));
  const cancelled = await muster.submit(join(KUBEADM, [id], first));
  await muster.until(() => twin.wake !== undefined);
  await muster.ask("POST", `/v1/operations/${cancelled.id}/cancel`);
  await muster.ended(cancelled);
  const next = await muster.submit(join(KUBEADM, [id], second));
  await muster.until(() => muster.statesOf(next).includes("WaitForRunning"));
  muster.engine.abort(`${next.id}-1`);

  twin.wake();
  await muster.wait(2);

  expect([...muster.simulator.hosts.find(id).steps.keys()].filter((name) => name.startsWith(next.id))).toEqual([]);
  expect(outcomes(await muster.ended(next))).toEqual(["succeeded"]);
});

it("a late check of a host's removal leaves its next join alone", async () => {
  const { muster, twin } = startWithLateTwin("checkRemoval", ({ phase }) => phase === "detaching");
  const id = addMachine(muster, KUBEADM, { pool: "workers" });
  expect(outcomes(await muster.run({ kind: "remove", clusterId: KUBEADM, nodes: [id] }))).toEqual(["succeeded"]);
  const next = await muster.submit(join(KUBEADM, [id]));
  await muster.until(() => muster.simulator.instance(id).pool !== null);
  muster.engine.abort(`${next.id}-1`);
  const { settings } = muster.simulator.hosts.find(id);
  // So that the join's own check, which is in flight, gets no further.
  settings.reachable = false;
  await muster.wait(25);
  settings.reachable = true;
  const { spec } = muster.simulator.instance(id).node;

  twin.wake();
  await muster.wait(2);

  expect(spec.taints).toContainEqual(expect.objectContaining({ key: "muster/hold" }));
  expect(muster.simulator.instance(id).node.spec).toEqual(spec);
  expect(outcomes(await muster.ended(next))).toEqual(["succeeded"]);
});
