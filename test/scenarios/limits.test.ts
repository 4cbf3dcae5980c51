import { describe, expect, it } from "vitest";
import { Meter } from "../../bench/meter.ts";
import { STEP_TIMEOUT_SECONDS } from "../../lib/core/workflow.ts";
import { sharesOfAwsLimits } from "../support/aws-limits.ts";
import { addMachine, expectFree, join, start } from "../support/scenario.ts";

const VKE = "vke-demo";

describe("AWS's limits", () => {
  it("leave room for the undo after the longest deadline, since a long execution hands over to a new one", async () => {
    const muster = start({ timing: { giveUpSeconds: 24.2 * 3600 } });
    const id = addMachine(muster, VKE, { behaviour: "never-ready" });

    const operation = await muster.ended(await muster.submit(join(VKE, [id], { timeoutMinutes: 1440 })), 26);

    expect(operation.targets).toMatchObject([{ outcome: "rolled-back", error: { code: "timed-out" } }]);
    expectFree(muster, id);
    expect(muster.histories.has(`${operation.id}-3`)).toBe(true);
    expect(sharesOfAwsLimits(muster).historyEvents).toBeLessThan(0.5);
  });

  it("hold for the largest batch with the longest ids, the most labels and a long error for every machine", async () => {
    const meter = new Meter();
    const muster = start({
      ...meter.options,
      timing: { joinSeconds: [5, 6], registrationLeadSeconds: [1, 2], readyLeadSeconds: [0, 1] },
    });
    const ids = Array.from({ length: 1000 }, (_, index) => `i-${index}`.padEnd(128, "x"));
    muster.simulator.addInstances({ cluster: VKE, ids, behaviour: "init-fails" });
    const entries = Array.from({ length: 20 }, (_, index) => ({
      key: `${"p".repeat(18)}/${String(index).padEnd(63, "k")}`,
      value: "v".repeat(63),
    }));
    const started = await muster.submit(join(VKE, ids, { kubernetesConfig: { labels: entries, taints: entries } }));
    await muster.until(() => muster.simulator.instance(ids[999]).pool !== null);
    for (const id of ids) muster.simulator.forcePhase(id, { phase: "Failed", conditions: ["Unheard-of".repeat(500)] });

    const operation = await muster.ended(started);

    expect(operation.outcomes).toEqual({ "rolled-back": 1000 });
    expect(operation.targets[0]?.error?.message).toHaveLength(600);
    expect(JSON.stringify(operation).length).toBeLessThan(6_000_000 / 2);
    expect(sharesOfAwsLimits(muster).itemSize).toBeLessThan(0.5);
    expect(meter.longestInvocationMilliseconds).toBeLessThan((STEP_TIMEOUT_SECONDS * 1000) / 4);
  });
});
