import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { synthesizeDefinitions } from "../../infra/definitions.ts";
import { Harness } from "../support/harness.ts";
import { RealCluster } from "../support/kubernetes/real-cluster.ts";

const VKE = "vke-demo";
const WEB = { app: "web" };

let real: RealCluster;
beforeAll(async () => {
  real = await RealCluster.start();
});
afterAll(() => real?.stop());

/** The cloud is simulated and Kubernetes is real. Virtual time slows at each call to it, so that its controllers keep up. */
function startAgainstRealKubernetes() {
  return new Harness(synthesizeDefinitions(), {
    secrets: { KUBECONFIG: real.kubeconfig() },
    config: ({ clusters }) => Object.assign(clusters[VKE], { kubernetes: { kubeconfigSecret: "KUBECONFIG" } }),
    parts: ({ transport }, { time, simulator }) => ({
      transport: (request) =>
        request.url.startsWith(simulator.origin)
          ? transport(request)
          : time.holdFor(pause(15).then(() => real.transport(request))),
    }),
  });
}

async function podsOn(node: string) {
  const { items } = await real.plane.admin("GET", `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`);
  return items.map(({ metadata }) => metadata.ownerReferences[0].name).sort();
}

describe("a removal against a real API server, scheduler and disruption controller", () => {
  it("puts the node back while the budget allows nothing, and drains it once the pods have somewhere to go", async () => {
    const muster = startAgainstRealKubernetes();
    const [id] = muster.simulator.addInstances({ cluster: VKE, count: 1, pool: "workers" });
    const { name, labels } = muster.simulator.instance(id).node?.metadata ?? {};
    const readNode = () => real.plane.admin("GET", `/api/v1/nodes/${name}`);
    await real.addNode(name, { ...labels, takes: "web" });
    await real.addNode("spare");
    await real.addPod({ name: "agent", node: name, owner: "DaemonSet" });
    const spec = { nodeSelector: { takes: "web" }, containers: [{ name: "main", image: "never-pulled" }] };
    await real.plane.admin("POST", "/apis/apps/v1/namespaces/default/replicasets", {
      metadata: { name: "web" },
      spec: { replicas: 3, selector: { matchLabels: WEB }, template: { metadata: { labels: WEB }, spec } },
    });
    await real.addBudget({ name: "web-budget", selector: WEB, minAvailable: 2 });
    const healthy = (count: number) =>
      real.eventually(async () => {
        const { status } = await real.plane.admin(
          "GET",
          "/apis/policy/v1/namespaces/default/poddisruptionbudgets/web-budget",
        );
        expect(status.currentHealthy).toBe(count);
      });
    await healthy(3);
    const request = { kind: "remove", clusterId: VKE, nodes: [name], confirmDiskWipe: true };

    // One pod may go. Its replacement has no other node, so the budget then allows no more.
    const blocked = await muster.run({ ...request, drain: { timeoutMinutes: 1 } });

    expect(blocked.targets).toMatchObject([
      { outcome: "rolled-back", error: { message: expect.stringMatching(/default\/web-.*web-budget/) } },
    ]);
    expect(blocked.targets[0]?.evicted).toHaveLength(1);
    expect(muster.simulator.instance(id)).toMatchObject({ pool: "workers", diskWipes: 0 });
    expect((await readNode()).spec.unschedulable).toBeUndefined();
    await healthy(3);

    await real.labelNode("spare", { takes: "web" });
    const drained = await muster.run({ ...request, drain: { timeoutMinutes: 60 } });

    expect(drained.status).toBe("succeeded");
    expect(muster.simulator.instance(id)).toMatchObject({ exists: true, pool: null });
    await real.eventually(async () => expect(await podsOn("spare")).toEqual(["web", "web", "web"]));
    expect(drained.targets[0]?.evicted).not.toContain("default/agent");
    await expect(readNode()).rejects.toThrow("not found");
  });
});
