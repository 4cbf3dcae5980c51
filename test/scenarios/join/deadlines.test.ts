import { describe, expect, it } from "vitest";
import { Unavailable } from "../../../lib/core/errors.ts";
import type { Harness } from "../../support/harness.ts";
import { cli } from "../../support/harness-cli.ts";
import {
  ALL_CLUSTERS,
  addMachine,
  errorCodes,
  expectFree,
  expectInService,
  expectUntouched,
  GPU_TAINT,
  join,
  outcomes,
  start,
} from "../../support/scenario.ts";
import { enter, operationIdIn } from "../chat/room.ts";

const VKE = "vke-demo";
const AGENT_TAINT = { key: "example.com/starting", effect: "NoSchedule" };

function minutesTaken({ createdAt, endedAt = "" }: { createdAt: string; endedAt?: string }) {
  return (Date.parse(endedAt) - Date.parse(createdAt)) / 60_000;
}

function lift(muster: Harness, cluster: string, name: string, key = AGENT_TAINT.key) {
  muster.simulator.kubernetes(cluster).editNode(name, ({ spec }) => {
    spec.taints = spec.taints?.filter((taint) => taint.key !== key);
  });
}

/** An agent that lifts its taint just before each of Muster's writes. Returns how often it has. */
function runAgent(muster: Harness, cluster: string) {
  const kubernetes = muster.simulator.kubernetes(cluster);
  let lifts = 0;
  const act = (name: string) => {
    kubernetes.beforeNextPatch(act);
    if (!kubernetes.node(name)?.spec.taints?.some(({ key }) => key === AGENT_TAINT.key)) return;
    lifts++;
    lift(muster, cluster, name);
  };
  kubernetes.beforeNextPatch(act);
  return () => lifts;
}

describe("a join's deadline", () => {
  it("holds while an agent keeps lifting a lasting taint, and names the fix", async () => {
    const muster = start();
    const id = addMachine(muster, VKE);
    runAgent(muster, VKE);

    const operation = await muster.run(
      join(VKE, [id], { kubernetesConfig: { taints: [AGENT_TAINT] }, timeoutMinutes: 8 }),
    );

    expect([outcomes(operation), errorCodes(operation)]).toEqual([["rolled-back"], ["timed-out"]]);
    expect(operation.targets[0]?.error?.message).toMatch(/example.com\/starting:NoSchedule.*startupTaints/);
    expect(minutesTaken(operation)).toBeLessThan(11);
    expectFree(muster, id);
  });

  it("holds while the write that would open the node keeps failing", async () => {
    const muster = start({
      parts: ({ transport }) => ({
        transport: (request) =>
          request.body?.includes('"unschedulable":false')
            ? Promise.reject(new Unavailable("No answer from the webhook"))
            : transport(request),
      }),
    });

    const operation = await muster.run(join(VKE, [addMachine(muster, VKE)], { timeoutMinutes: 8 }));

    expect([outcomes(operation), errorCodes(operation)]).toEqual([["rolled-back"], ["timed-out"]]);
    expect(minutesTaken(operation)).toBeLessThan(20);
  });

  it("has a counterpart for a machine in line, whose step fails while every check passes", async () => {
    const muster = start({
      handlers: (steps) => ({
        ...steps,
        addToNodePool: () => Promise.reject(new Unavailable("The secret store is down")),
      }),
    });
    const id = addMachine(muster, VKE);

    const operation = await muster.run(join(VKE, [id]));

    expect([outcomes(operation), errorCodes(operation)]).toEqual([["refused"], ["outage"]]);
    expect(minutesTaken(operation)).toBeLessThan(50);
    expectUntouched(muster, id);
  });

  it("is waited out by a Ready node without a network, which joins if it gets one", async () => {
    const muster = start();
    const kubernetes = muster.simulator.kubernetes(VKE);
    const [late, never] = [addMachine(muster, VKE), addMachine(muster, VKE)];
    const nameOf = (id: string) => muster.simulator.instance(id).node?.metadata.name ?? "";
    const isOffline = new Set<string>();
    const submitted = await muster.submit(join(VKE, [late, never], { timeoutMinutes: 10 }));
    await muster.until(() => {
      for (const name of [late, never].map(nameOf).filter((each) => each && !isOffline.has(each))) {
        isOffline.add(name);
        kubernetes.setCondition(name, "NetworkUnavailable", "True");
      }
      return isOffline.size === 2;
    });
    await muster.wait(120);
    expect(muster.simulator.instance(late).node?.spec.unschedulable).toBe(true);
    kubernetes.setCondition(nameOf(late), "NetworkUnavailable", "False");

    const { targets } = await muster.ended(submitted);

    expectInService(muster, late);
    expect(targets.find(({ id }) => id === never)).toMatchObject({
      outcome: "rolled-back",
      error: { code: "timed-out", message: expect.stringContaining("NetworkUnavailable") },
    });
  });
});

describe("a start-up taint", () => {
  const kubernetesConfig = { labels: { team: "ml" }, taints: [GPU_TAINT], startupTaints: [AGENT_TAINT] };

  it.each(ALL_CLUSTERS)("on %s is set once, and neither a repeat nor drift --fix puts it back", async (cluster) => {
    const muster = start();
    const id = addMachine(muster, cluster);
    const lifts = runAgent(muster, cluster);

    const first = await muster.run(join(cluster, [id], { kubernetesConfig }));
    const second = await muster.run(join(cluster, [id], { kubernetesConfig }));
    lift(muster, cluster, first.targets[0]?.node?.name ?? "", "gpu");
    const fixed = await cli(muster, `drift ${cluster} --fix --yes`);

    expect([...outcomes(first), ...outcomes(second), fixed.exitCode, lifts()]).toEqual([
      "succeeded",
      "unchanged",
      0,
      1,
    ]);
    expect(muster.simulator.instance(id).node?.spec.taints).toEqual([GPU_TAINT]);
  });

  it("is on the node when it opens, from the CLI and from chat", async () => {
    const { muster, room } = enter("slack");
    const [typed, said] = [addMachine(muster, VKE), addMachine(muster, VKE)];

    await cli(muster, `join ${VKE}/workers ${typed} --startup-taint ${AGENT_TAINT.key} --yes --confirm-disk-wipe`);
    const plan = await room.say(`join ${VKE}/workers ${said} --startup-taint ${AGENT_TAINT.key}`);
    await muster.ended({ id: operationIdIn(await room.choose(plan, "Confirm")) });

    expect(plan.text).toContain(`startupTaints ${AGENT_TAINT.key}:NoSchedule`);
    const opened = [typed, said].map((id) => muster.simulator.instance(id).node?.spec);
    expect(opened.map((spec) => [spec?.taints, spec?.unschedulable])).toEqual(
      Array(2).fill([[AGENT_TAINT], undefined]),
    );
  });

  it("that is well known is no drift, even if it was given under taints", async () => {
    const muster = start();
    const key = "node.cilium.io/agent-not-ready";
    const { targets } = await muster.run(join(VKE, [addMachine(muster, VKE)], { kubernetesConfig: { taints: [key] } }));

    lift(muster, VKE, targets[0]?.node?.name ?? "", key);

    expect((await muster.ask("GET", `/v1/clusters/${VKE}/drift`)).items).toEqual([]);
  });

  it.each([
    [
      "is also under taints",
      join(VKE, ["i-abc"], { kubernetesConfig: { ...kubernetesConfig, taints: [AGENT_TAINT] } }),
    ],
    ["are for a node that is joining", { kind: "configure", clusterId: VKE, nodes: ["i-abc"], kubernetesConfig }],
  ])("is turned down: %s", async (message, request) => {
    const { status, body } = await start().call("POST", "/v1/operations", request);

    expect([status, body.detail]).toEqual([422, expect.stringContaining(message)]);
  });
});

it("ends a scale whose pool loses and replaces every machine that it buys", async () => {
  const muster = start();
  const submitted = await muster.submit({
    kind: "scale",
    clusterId: VKE,
    nodePoolId: "workers",
    size: 1,
    timeoutMinutes: 6,
  });
  const destroyNewcomers = () => {
    for (const { id, pool } of muster.simulator.state().instances)
      if (pool === "workers") muster.simulator.destroyInstance(id);
    muster.time.after(90_000, destroyNewcomers);
  };
  muster.time.after(90_000, destroyNewcomers);

  const { status, targets } = await muster.ended(submitted, 1);

  expect(status).toBe("needs-attention");
  expect(targets.flatMap(({ leftovers = [] }) => leftovers.map(({ message }) => message)).join()).toContain(
    "keeps losing",
  );
});

it.each(ALL_CLUSTERS)(
  "keeps a node of %s that came up during an outage, even if its first step fails",
  async (cluster) => {
    let failures = 4;
    const muster = start({
      timing: { joinSeconds: [40, 40] },
      handlers: (handlers) => ({
        ...handlers,
        async applyLabelsAndTaints(event) {
          if (failures-- > 0) throw new Unavailable("No answer");
          return handlers.applyLabelsAndTaints(event);
        },
      }),
    });
    const id = addMachine(muster, cluster);
    const operation = await muster.submit(join(cluster, [id], { timeoutMinutes: 2 }));
    await muster.until(() => muster.simulator.instance(id).pool !== null);
    muster.simulator.kubernetes(cluster).setOutage(true);
    await muster.wait(300);
    muster.simulator.kubernetes(cluster).setOutage(false);

    expect(outcomes(await muster.ended(operation))).toEqual(["succeeded"]);
    expectInService(muster, id);
  },
);
