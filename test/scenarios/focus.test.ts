import { describe, expect, it } from "vitest";
import type { Store } from "../../lib/core/ports/store.ts";
import { CONSENT, expectFree, expectInService, expectUntouched, join, start } from "../support/scenario.ts";

const VKE = "vke-demo";

/** Also gives how many targets each list has returned, in all and by step. */
function startCounting() {
  const listed: number[] = [];
  const listedBy = new Map<string, number[]>();
  const muster = start({
    handlers: (steps) => {
      const counted = Object.entries(steps).map(([name, step]) => [
        name,
        async (event: unknown) => {
          const before = listed.length;
          return step(event).finally(() =>
            listedBy.set(name, [...(listedBy.get(name) ?? []), ...listed.slice(before)]),
          );
        },
      ]);
      return Object.fromEntries(counted);
    },
    parts: ({ store }) => ({
      store: Object.assign(Object.create(store), {
        async list(...query: Parameters<Store["list"]>) {
          const records = await store.list(...query);
          if (query[0].name === "target") listed.push(records.length);
          return records;
        },
      }),
    }),
  });
  return { muster, listed, listedBy };
}

describe("while a few machines join and many wait", () => {
  it("reads only the few, and still hears a cancel", async () => {
    const { muster, listed } = startCounting();
    const ids = muster.simulator.addInstances({ cluster: VKE, count: 12 });
    const operation = await muster.submit(join(VKE, ids, { canary: 1 }));
    await muster.wait(25);
    listed.length = 0;
    await muster.wait(25);
    expect(new Set(listed)).toEqual(new Set([1]));

    await muster.ask("POST", `/v1/operations/${operation.id}/cancel`, {});

    expect((await muster.ended(operation)).outcomes).toEqual({ "rolled-back": 1, refused: 11 });
    for (const id of ids.slice(1)) expectUntouched(muster, id);
  });

  it("judges a failure among the few against all that were tried", async () => {
    const { muster, listed } = startCounting();
    const sorted = muster.simulator.addInstances({ cluster: VKE, count: 8 }).sort();
    // The second wave has one that waits between its two.
    const ids = [0, 1, 2, 4, 3, 5, 6, 7].map((place) => sorted[place] ?? "");
    muster.simulator.setBehaviour(ids[2] ?? "", "init-fails");

    const operation = await muster.run(join(VKE, ids, { canary: 2, maxFailures: 1 }));

    expect(operation.outcomes).toEqual({ succeeded: 7, "rolled-back": 1 });
    expect(listed).toContain(3);
  });

  it("sends ACK each batch once, when it is done with the last", async () => {
    const { muster, listed } = startCounting();
    const ids = muster.simulator.addInstances({ cluster: "ack-demo", count: 201 });

    await muster.run(join("ack-demo", ids));

    for (const id of ids) expectInService(muster, id);
    expect(listed.filter((count) => count > 100).length).toBeLessThan(listed.length / 5);
    expect(muster.simulator.state().callsByAction.AttachInstancesToNodePool).toBe(3);
  });
});

describe("while many machines join at once", () => {
  it("opens each without listing the others", async () => {
    const { muster, listedBy } = startCounting();
    const ids = muster.simulator.addInstances({ cluster: VKE, count: 12 });

    const operation = await muster.run(join(VKE, ids));

    for (const id of ids) expectInService(muster, id);
    expect(muster.statesOf(operation).filter((state) => state === "ApplyLabelsAndTaints").length).toBeGreaterThan(5);
    // The last to open.
    expect(listedBy.get("applyLabelsAndTaints")).toEqual([12]);
  });
});

describe("at the end of a line", () => {
  it("a removal on ACK reads only its last batch", async () => {
    const { muster, listed } = startCounting();
    const [, ...nodes] = muster.simulator.addInstances({ cluster: "ack-demo", count: 13, pool: "workers" });
    const drain = { maxUnavailable: 4 };
    const operation = await muster.submit({ kind: "remove", clusterId: "ack-demo", nodes, drain, ...CONSENT });
    await muster.until(() => muster.statesOf(operation).filter((state) => state === "DetachNodes").length === 2);
    await muster.wait(1);
    listed.length = 0;
    await muster.wait(20);
    expect(new Set(listed)).toEqual(new Set([8]));

    expect((await muster.ended(operation)).outcomes).toEqual({ succeeded: 12 });
    for (const id of nodes) expectFree(muster, id);
  });
});
