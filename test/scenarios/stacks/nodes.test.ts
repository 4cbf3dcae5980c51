import { describe, expect, it } from "vitest";
import { addMachine, expectFree, expectUntouched, GPU_TAINT, join, start } from "../../support/scenario.ts";
import { actions, apply, destroy, nodes, outcomesOf, plan, ref, succeed } from "./templates.ts";

const CLUSTER = "vke-demo";

function withMachines(...behaviours: ("healthy" | "init-fails" | "cleanup-fails")[]) {
  const harness = start();
  const [a = "", b = ""] = behaviours.map((behaviour) => addMachine(harness, CLUSTER, { behaviour }));
  return { harness, a, b, both: { a: { instanceId: a }, b: { instanceId: b } } };
}

describe("a stack of nodes", () => {
  it("joins those of one pool in one child operation, and gives their outputs", async () => {
    const { harness, a, both } = withMachines("healthy", "healthy");
    const outputs = { id: ref("a.id"), phase: ref("a.status.phase") };
    const { targets } = await succeed(harness, apply("vke", { ...nodes(both), outputs }));

    expect(new Set(targets.map(({ childId }) => childId)).size).toBe(1);
    expect(harness.simulator.instance(a)).toMatchObject({ pool: "workers", phase: "running", diskWipes: 1 });
    const node = await harness.ask("GET", `/v1/clusters/${CLUSTER}/nodes/${a}`);
    expect((await harness.ask("GET", "/v1/stacks/shop")).outputs).toEqual({ id: node.importId, phase: "Running" });
  });

  it("can be cleaned up until its machine is free, although a later operation has taken the stack over", async () => {
    const { harness, a, b } = withMachines("cleanup-fails", "healthy");
    const { id } = await harness.run(apply("vke", nodes({ a: { instanceId: a } })));
    await harness.run(apply("vke", nodes({ a: { instanceId: a }, b: { instanceId: b } })));
    const cleanUp = async () => harness.ended(await harness.ask("POST", `/v1/operations/${id}/cleanup`));

    expect(await cleanUp()).toMatchObject({
      status: "needs-attention",
      targets: [{ leftovers: [{ message: expect.stringContaining(a), command: `muster cleanup ${id}` }] }],
    });

    harness.simulator.setBehaviour(a, "healthy");
    expect((await cleanUp()).targets).toMatchObject([{ outcome: "kept", error: { code: "taken-over" } }]);
    expectFree(harness, a);
  });

  it("is cleaned up once somebody else has removed the node that its undo could not", async () => {
    const { harness, a, both } = withMachines("healthy", "init-fails");
    const operation = await harness.submit(apply("vke", nodes(both)));
    await harness.until(() => harness.simulator.instance(a).node !== null);
    harness.simulator.kubernetes(CLUSTER).addPod({
      node: harness.simulator.instance(a).node?.metadata.name,
      owner: "none",
      tolerations: [{ operator: "Exists" }],
    });
    expect((await harness.ended(operation)).status).toBe("needs-attention");
    await succeed(harness, {
      kind: "remove",
      clusterId: CLUSTER,
      nodes: [a],
      drain: { deleteUnmanaged: true },
      confirmDiskWipe: true,
    });

    const cleaned = await harness.ended(await harness.ask("POST", `/v1/operations/${operation.id}/cleanup`));

    expect(cleaned.status).toBe("failed");
    expectFree(harness, a);
  });

  it("wipes nothing without consent, and nothing at all if one node is refused", async () => {
    const { harness, a, both } = withMachines("healthy", "healthy");
    const unconsented = apply("vke", nodes(both), { confirmDiskWipe: false });
    expect(actions(await plan(harness, unconsented))).toEqual({ a: "consent-required", b: "consent-required" });
    expect((await harness.run(unconsented)).status).toBe("failed");

    const operation = await harness.run(apply("vke", nodes({ ...both, b: { instanceId: "i-missing" } })));
    expect(outcomesOf(operation)).toEqual({ a: "refused", b: "refused" });
    expectUntouched(harness, a);
  });

  it("changes labels and taints in place, and leaves those of others", async () => {
    const { harness, a } = withMachines("healthy");
    const labelled = (kubernetesConfig: object) => apply("vke", nodes({ a: { instanceId: a, kubernetesConfig } }));
    await succeed(
      harness,
      labelled({
        labels: [
          { key: "team", value: "ml" },
          { key: "shift", value: "day" },
        ],
        taints: [GPU_TAINT],
      }),
    );
    const foreign = { labels: { owner: "ops" }, cordon: true };
    await succeed(harness, { kind: "configure", clusterId: CLUSTER, nodes: [a], kubernetesConfig: foreign });
    await succeed(harness, labelled({ labels: [{ key: "team", value: "data" }] }));

    const { node, diskWipes } = harness.simulator.instance(a);
    expect(node?.metadata.labels).toMatchObject({ team: "data", owner: "ops" });
    expect(node?.metadata.labels).not.toHaveProperty("shift");
    expect(node?.spec.taints ?? []).not.toContainEqual(GPU_TAINT);
    expect([node?.spec.unschedulable, diskWipes]).toEqual([true, 1]);
  });

  it("refuses a change that needs a replacement, and names it", async () => {
    const { harness, a, b } = withMachines("healthy", "healthy");
    await succeed(harness, apply("vke", nodes({ a: { instanceId: a } })));
    const operation = await harness.run(apply("vke", nodes({ a: { instanceId: b } })));

    expect(operation.targets[0]?.error).toEqual({
      code: "needs-replacement",
      message: expect.stringContaining("instanceId"),
    });
    expectUntouched(harness, b);
  });

  it("removes a dropped node only with prune, and never one that has only been renamed", async () => {
    const { harness, a, b, both } = withMachines("healthy", "healthy");
    await succeed(harness, apply("vke", nodes(both)));
    await succeed(harness, apply("vke", nodes({ a: both.a })));
    expect(harness.simulator.instance(b).pool).toBe("workers");

    const renaming = apply("vke", nodes({ c: both.a }), { prune: true });
    expect(actions(await plan(harness, renaming))).toEqual({ a: "forget", b: "remove", c: "adopt" });
    await succeed(harness, renaming);
    expectFree(harness, b);
    expect(harness.simulator.instance(a)).toMatchObject({ pool: "workers", diskWipes: 1 });
  });

  it("undoes the joins that it made when another fails, and not the node that it adopted", async () => {
    const { harness, a, b, both } = withMachines("healthy", "init-fails");
    const old = addMachine(harness, CLUSTER);
    await succeed(harness, join(CLUSTER, [old]));
    const { importId } = await harness.ask("GET", `/v1/clusters/${CLUSTER}/nodes/${old}`);
    const template = nodes({ old: { instanceId: old }, ...both }, { b: { dependsOn: [ref("a"), ref("old")] } });
    const operation = await harness.run(apply("vke", template, { existing: { old: importId } }));

    expect(outcomesOf(operation)).toEqual({ old: "succeeded", a: "rolled-back", b: "rolled-back" });
    for (const id of [a, b]) expectFree(harness, id);
    expect(harness.simulator.instance(old)).toMatchObject({ pool: "workers", diskWipes: 1 });
    expect((await harness.ask("GET", "/v1/stacks/shop")).resources).toMatchObject([{ name: "old", id: importId }]);
  });

  it("refuses an import id that is not the machine's", async () => {
    const { harness, a } = withMachines("healthy");
    const request = apply("vke", nodes({ a: { instanceId: a } }), { existing: { a: "vke-demo|workers|n-other" } });
    expect(actions(await plan(harness, request))).toEqual({ a: "import-not-found" });
  });

  it("needs attention while a failed join cannot be undone, until a cleanup gets through", async () => {
    const { harness, a } = withMachines("cleanup-fails");
    const operation = await harness.run(apply("vke", nodes({ a: { instanceId: a } })));
    expect(operation.targets[0]?.leftovers).toMatchObject([{ command: `muster cleanup ${operation.id}` }]);

    harness.simulator.setBehaviour(a, "healthy");
    await harness.ask("POST", `/v1/operations/${operation.id}/cleanup`);
    expect(outcomesOf(await harness.ended(operation))).toEqual({ a: "rolled-back" });
    expectFree(harness, a);
  });

  it("leaves a machine alone that has been moved to another pool since", async () => {
    const { harness, a } = withMachines("healthy");
    harness.simulator.addPool(CLUSTER, { name: "training" });
    await succeed(harness, apply("vke", nodes({ a: { instanceId: a } })));
    const move = { kind: "move", clusterId: CLUSTER, nodes: [a], to: { nodePoolId: "training" } };
    await succeed(harness, { ...move, confirmDiskWipe: true });
    await succeed(harness, destroy());
    expect(harness.simulator.instance(a).pool).toBe("training");
  });
});
