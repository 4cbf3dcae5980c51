import { describe, expect, it } from "vitest";
import { expireOperations } from "../../functions/tick/expire.ts";
import { Unavailable } from "../../lib/core/errors.ts";
import type { Store } from "../../lib/core/ports/store.ts";
import { operationKey, operations } from "../../lib/core/records/operation.ts";
import type { Harness } from "../support/harness.ts";
import { start } from "../support/scenario.ts";

const VKE = "vke-demo";
const KEY = { headers: { "idempotency-key": "once" } };

function drainOf({ simulator }: Harness, count: number) {
  const [, ...nodes] = simulator.addInstances({ cluster: VKE, count: count + 1, pool: "workers" });
  return { kind: "drain", clusterId: VKE, nodes, drain: { maxUnavailable: 1 } };
}

function kept({ store }: Harness) {
  return store.items().filter(({ pk }) => pk?.S?.startsWith("long-request#"));
}

/** The first such call to the store about a long request takes effect, and then fails. */
function startLosingReplyTo(method: "create" | "delete") {
  let isLost = false;
  return start({
    parts: ({ store }) => ({
      store: Object.assign(Object.create(store), {
        async [method](...call: Parameters<Store["delete"]>) {
          const result = await store[method](...call);
          if (isLost || call[0].name !== "long-request") return result;
          isLost = true;
          throw new Unavailable("No answer");
        },
      }),
    }),
  });
}

describe("a request that names many nodes", () => {
  it("is left out of the record that steps read, and is whole to every reader, also after a restart", async () => {
    const muster = start();
    const request = drainOf(muster, 60);
    const { id } = await muster.submit(request, KEY);
    await muster.until(() => kept(muster).length > 0);
    await muster.restart();

    expect(await muster.ended({ id })).toMatchObject({
      outcomes: { succeeded: 60 },
      request: { nodes: request.nodes },
    });
    expect((await muster.store.get(operations, operationKey(id)))?.request).toMatchObject({ nodes: [] });

    await muster.restart();
    const { items } = await muster.deps.store.query(operations, "status", { partition: "succeeded", limit: 1 });
    expect(items[0]?.request).toMatchObject({ nodes: request.nodes });
    expect((await muster.submit(request, KEY)).id).toBe(id);
    expect((await muster.call("POST", "/v1/operations", { ...request, nodes: ["i-other"] }, KEY)).status).toBe(409);
  });

  it("survives a crash as it is moved", async () => {
    const muster = startLosingReplyTo("create");
    const request = drainOf(muster, 60);

    expect(await muster.run(request)).toMatchObject({ outcomes: { succeeded: 60 }, request: { nodes: request.nodes } });
    expect(kept(muster)).toHaveLength(1);
  });

  it("expires with its operation, even through a crash, and is not taken for the next under that id", async () => {
    const muster = startLosingReplyTo("delete");
    const { id } = await muster.run(drainOf(muster, 60), KEY);
    await muster.wait(60);
    const later = () => ({ ...muster.deps, config: { ...muster.deps.config, retentionDays: 0 } });

    await muster.settle(expireOperations(later()));
    expect(kept(muster)).toEqual([]);
    await muster.restart();
    expect((await muster.operation(id)).status).toBe("succeeded");
    await muster.settle(expireOperations(later()));
    expect((await muster.call("GET", `/v1/operations/${id}`)).status).toBe(404);

    await muster.run(drainOf(muster, 60), KEY);
    await muster.wait(60);
    await muster.settle(expireOperations(later()));
    const next = drainOf(muster, 60);
    expect(await muster.run(next, KEY)).toMatchObject({ id, request: { nodes: next.nodes } });
  });

  it("stays in the operation's record if it names only a few", async () => {
    const muster = start();

    await muster.run(drainOf(muster, 10));

    expect(kept(muster)).toEqual([]);
  });
});
