import { describe, expect, it } from "vitest";
import { cli } from "../../support/harness-cli.ts";
import {
  ALL_CLUSTERS,
  addMachine,
  CONSENT,
  errorCodes,
  expectFree,
  expectInService,
  GPU_TAINT,
  join,
  KUBEADM,
  outcomes,
  start,
} from "../../support/scenario.ts";

const VKE = "vke-demo";
const SCRIPT = "#!/bin/sh\necho ready >/run/prepared\n";

describe.each([VKE, "cce-demo"])("a join of a member of %s", (cluster) => {
  it("is unchanged if it repeats the options, and refused if it has others", async () => {
    const sent: string[] = [];
    const muster = start({
      parts: ({ transport }) => ({
        transport: (request) => {
          sent.push(request.body ?? "");
          return transport(request);
        },
      }),
    });
    const id = addMachine(muster, cluster);
    const options = { nodePoolId: undefined, imageId: "image-old", initializeScript: btoa(SCRIPT) };
    const again = async (more: object) => (await muster.run(join(cluster, [id], { ...options, ...more }))).targets[0];

    const fromWindows = `\ufeff${SCRIPT.replaceAll("\n", "\r\n")}`;
    const line = `join ${cluster} ${id} --image-id image-old --script-file - --label team=ml --taint gpu=a10 --yes`;
    await cli(muster, `${line} --confirm-disk-wipe --confirm-data-disk-wipe`, fromWindows);

    expect(sent.join()).toContain(`"${btoa(SCRIPT)}"`);
    expect((await again({}))?.outcome).toBe("unchanged");
    expect((await again({ imageId: "image-new" }))?.error?.message).toContain("imageId is image-old, not image-new");
    expect((await again({ initializeScript: btoa("reboot") }))?.error?.message).toContain("another initializeScript");
    expect((await again({ kubernetesConfig: { startupTaints: ["late"] } }))?.error?.code).toBe("option-not-applied");
    expectInService(muster, id);
  });
});

describe("a pod that lands before the hold and may not be evicted", () => {
  async function joinWithStrayPod(more: object = {}, machine: object = {}) {
    const muster = start();
    const kubernetes = muster.simulator.kubernetes(VKE);
    const id = addMachine(muster, VKE, machine);
    kubernetes.addBudget({ name: "db", selector: { app: "db" }, maxUnavailable: 0 });
    kubernetes.beforeNextPatch((node) => kubernetes.addPod({ name: "db", node, labels: { app: "db" } }));
    const operation = await muster.run(join(VKE, [id], { timeoutMinutes: 8, ...more }));
    expect(operation.targets).toMatchObject([{ outcome: "needs-attention", leftovers: [{ code: "stray-pods" }] }]);
    expect(operation.targets[0]?.leftovers?.[0]?.message).toContain("default/db");
    expect(kubernetes.stops()).toEqual([]);
    expect(muster.simulator.instance(id)).toMatchObject({ diskWipes: 1, node: { spec: { unschedulable: true } } });
    kubernetes.removeBudget("db");
    await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`);
    return { muster, id, cleaned: await muster.ended(operation) };
  }

  it("needs attention, and a cleanup evicts it and finishes the join", async () => {
    const { muster, id, cleaned } = await joinWithStrayPod();

    expect(cleaned.targets).toMatchObject([{ outcome: "succeeded", evicted: ["default/db"] }]);
    expectInService(muster, id);
  });

  it("is not driven off by a NoExecute taint", async () => {
    const { cleaned } = await joinWithStrayPod({
      kubernetesConfig: { taints: [{ ...GPU_TAINT, effect: "NoExecute" }] },
    });

    expect(outcomes(cleaned)).toEqual(["succeeded"]);
  });

  it("is not wiped by an undo", async () => {
    const readyWhen = { allocatable: { "nvidia.com/gpu": 8 } };
    const { muster, id, cleaned } = await joinWithStrayPod({ kubernetesConfig: {}, readyWhen });

    expect(outcomes(cleaned)).toEqual(["rolled-back"]);
    expectFree(muster, id);
  });
});

describe.each(ALL_CLUSTERS)("on %s", (cluster) => {
  async function joinedAndRemoved() {
    const muster = start();
    const id = addMachine(muster, cluster);
    await muster.run(join(cluster, [id]));
    const { importId } = await muster.ask("GET", `/v1/clusters/${cluster}/nodes/${id}`);
    const node = structuredClone(muster.simulator.instance(id).node);
    const remove = (choice: object) => muster.run({ kind: "remove", clusterId: cluster, ...choice, ...CONSENT });
    await remove({ selector: "team=ml" });
    return { muster, id, node, name: node?.metadata.name ?? "", importId, remove };
  }

  it("a repeated removal is unchanged, however it names the node, and an unknown name is an error", async () => {
    const { muster, id, name, importId, remove } = await joinedAndRemoved();

    expect(outcomes(await remove({ nodes: [id, name, importId] }))).toEqual(Array(3).fill("unchanged"));
    expect((await cli(muster, `remove ${cluster} ${id} --yes`)).exitCode).toBe(0);
    expect((await cli(muster, `remove ${cluster} --selector team=ml --yes`)).exitCode).toBe(0);
    expect(errorCodes(await remove({ nodes: ["i-never"] }))).toEqual(["node-not-found"]);
    expect((await remove({ selector: "team=lm" })).error?.code).toBe("nothing-selected");
  });

  it("drift lists a managed node whose Node has been deleted", async () => {
    const muster = start();
    const id = addMachine(muster, cluster);
    const { targets } = await muster.run(join(cluster, [id]));

    muster.simulator.kubernetes(cluster).deleteNode(targets[0]?.node?.name ?? "");

    const { items } = await muster.ask("GET", `/v1/clusters/${cluster}/drift`);
    expect(items).toMatchObject([{ type: "node-missing", instanceId: id }]);
  });

  // Muster deletes no Node to make way for a host, and nothing buys one.
  if (cluster === KUBEADM) return;

  it("a live Node with the machine's name refuses the join, and its own dead one is deleted first", async () => {
    const { muster, id, node, name } = await joinedAndRemoved();
    const kubernetes = muster.simulator.kubernetes(cluster);
    const { diskWipes } = muster.simulator.instance(id);
    kubernetes.addNode(name, (draft) => {
      draft.metadata.labels = { ...node?.metadata.labels, old: "yes" };
      draft.spec = { providerID: node?.spec.providerID, unschedulable: true };
      draft.status.addresses = node?.status.addresses ?? [];
    });

    expect(errorCodes(await muster.run(join(cluster, [id])))).toEqual(["node-exists"]);
    kubernetes.setReady(name, false);
    await muster.run(join(cluster, [id]));

    expectInService(muster, id, diskWipes + 1);
    expect(kubernetes.node(name)?.metadata.labels).not.toHaveProperty("old");
  });

  it("the machine that a pool buys for one that vanishes during an undo is a leftover", async () => {
    const muster = start();
    const ids = muster.simulator.addInstances({ cluster, count: 3, gpus: 1, gpuDelaySeconds: "never" });
    const readyWhen = { allocatable: { "nvidia.com/gpu": 1 } };
    const submitted = await muster.submit(join(cluster, ids, { readyWhen, timeoutMinutes: 10 }));
    await muster.wait(400);
    await muster.ask("POST", `/v1/operations/${submitted.id}/cancel`);
    muster.simulator.destroyInstance(ids[0]);

    const { targets } = await muster.ended(submitted);

    const bought = muster.simulator.state().instances.filter(({ bought, pool }) => bought && pool === "workers");
    expect(bought).toHaveLength(1);
    expect(targets.find(({ id }) => id === ids[0])?.leftovers).toMatchObject([
      { code: "machine-missing" },
      { code: "pool-will-buy", message: expect.stringContaining(bought[0]?.id) },
    ]);
  });
});

it("refuses a move before its drain if the new cluster has a Node of the machine's name", async () => {
  const muster = start({
    world: { clusters: [{ id: "c-next", name: "next", cloud: "vke", pools: [{ name: "workers" }] }] },
  });
  const id = addMachine(muster, VKE, { pool: "workers" });
  const name = muster.simulator.instance(id).node?.metadata.name ?? "";
  muster.simulator
    .kubernetes("next")
    .addNode(name, ({ metadata }) => Object.assign(metadata.labels, { "kubernetes.io/hostname": name }));

  const to = { clusterId: "next", nodePoolId: "workers" };
  const operation = await muster.run({ kind: "move", clusterId: VKE, nodes: [id], to, ...CONSENT });

  expect(errorCodes(operation)).toEqual(["node-exists"]);
  expect(muster.simulator.instance(id)).toMatchObject({ pool: "workers", diskWipes: 0 });
});

describe.each(["healthy", "never-ready", "init-fails"])(
  "keeps a %s machine only once the cloud lists it",
  (behaviour) => {
    async function joinPastItsDeadline() {
      const muster = start({ timing: { joinSeconds: [40, 40], registrationLeadSeconds: [10, 10] } });
      muster.simulator.turnOn("slow-lists");
      const id = addMachine(muster, "ack-demo", { behaviour });
      await muster.run(join("ack-demo", [id], { onFailure: "keep", timeoutMinutes: 2 }));
      return { muster, id };
    }

    it("so that the next join does not erase it", async () => {
      const { muster, id } = await joinPastItsDeadline();
      const uid = muster.simulator.instance(id).node?.metadata.uid;

      await muster.run(join("ack-demo", [id], { timeoutMinutes: 2 }));

      const { diskWipes, pool, node } = muster.simulator.instance(id);
      expect([diskWipes, pool, node?.metadata.uid]).toEqual([1, "workers", uid]);
    });

    it("so that a removal does not take it for gone", async () => {
      const { muster, id } = await joinPastItsDeadline();

      const plan = await muster.ask("POST", "/v1/plans", { kind: "remove", clusterId: "ack-demo", nodes: [id] });

      expect(plan.targets[0].error?.code ?? plan.targets[0].action).toMatch(/^(remove|node-busy)$/);
    });
  },
);

it("says in a plan that a script will run as root", async () => {
  const muster = start();
  const request = join("kubeadm-demo", [addMachine(muster, "kubeadm-demo")]);
  const describeJoin = async (more = {}) =>
    (await muster.ask("POST", "/v1/plans", { ...request, ...more })).targets[0].description;

  expect(await describeJoin({ initializeScript: btoa("swapoff -a") })).toContain("as root");
  expect(await describeJoin()).not.toContain("as root");
});

it("offers a retry after a machine's failure, and none after a mistyped pool", async () => {
  const muster = start();
  const id = addMachine(muster, "kubeadm-demo", { behaviour: "init-fails" });

  expect((await cli(muster, `join kubeadm-demo/wrokers ${id} --yes`)).stdout).not.toContain("muster retry");
  expect((await cli(muster, `join kubeadm-demo/workers ${id} --yes`)).stdout).toContain("muster retry");
});

it("does not detach under `keep` a machine that it took for dropped, and that shows up after all", async () => {
  let isHidden = false;
  const muster = start({
    parts: ({ transport }) => ({
      async transport(request) {
        const reply = await transport(request);
        if (!isHidden || request.headers["x-acs-action"] !== "DescribeClusterNodes") return reply;
        return { ...reply, body: JSON.stringify({ nodes: [], page: { total_count: 0 } }) };
      },
    }),
  });
  const id = addMachine(muster, "ack-demo", { behaviour: "init-fails" });
  const operation = await muster.submit(join("ack-demo", [id], { onFailure: "keep" }));
  await muster.until(() => muster.simulator.instance(id).pool !== null);
  isHidden = true;
  await muster.wait(900);
  expect((await muster.operation(operation.id)).targets).toMatchObject([{ phase: "leaving" }]);

  isHidden = false;

  expect(outcomes(await muster.ended(operation))).toEqual(["kept"]);
  expect(muster.simulator.instance(id).pool).toBe("workers");
});
