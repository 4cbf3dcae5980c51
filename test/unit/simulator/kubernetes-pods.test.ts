import { describe, expect, it } from "vitest";
import { setUp } from "./set-up.ts";

const labels = { app: "web" };

/** A cluster of its own, with the Ready node `n1` and a pod on it for each name. */
function withPods(names: string[], traits = {}) {
  const world = setUp({ world: { clusters: [{ id: "empty", cloud: "vke" }] } });
  const kubernetes = world.simulator.kubernetes("empty");
  const call = world.kubernetesClient(kubernetes.kubeconfig());
  kubernetes.addNode("n1");
  for (const name of names) kubernetes.addPod({ name, node: "n1", labels, ...traits });
  return {
    kubernetes,
    call,
    pass: world.pass,
    protect: (rule: object, name = "web") => kubernetes.addBudget({ name, selector: labels, ...rule }),
    evict: (name: string, deleteOptions = {}) =>
      call("POST", `/api/v1/namespaces/default/pods/${name}/eviction`, { metadata: { name }, deleteOptions }),
    patchSpec: (spec: object) => call("PATCH", "/api/v1/nodes/n1", { spec }),
    podsOn: async (node: string) =>
      (await call("GET", `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`)).json.items,
  };
}

describe("an eviction", () => {
  it("leaves the pod lingering, and its replacement pending while no node will take it", async () => {
    const { evict, patchSpec, podsOn, pass } = withPods(["a"]);
    await patchSpec({ unschedulable: true });

    expect((await evict("a")).json).toMatchObject({ status: "Success", code: 201 });
    expect(await podsOn("n1")).toMatchObject([{ metadata: { deletionTimestamp: expect.any(String) } }]);
    pass(5);
    expect(await podsOn("n1")).toEqual([]);
    expect(await podsOn("")).toMatchObject([{ status: { phase: "Pending" } }]);
    expect((await evict("a")).status).toBe(404);
  });

  it.each([{ minAvailable: 1 }, { maxUnavailable: 1 }])("waits under %o until a replacement is ready", async (rule) => {
    const { kubernetes, evict, protect, patchSpec, pass } = withPods(["a", "b"]);
    protect(rule);
    await patchSpec({ unschedulable: true });
    await evict("a");

    const refused = await evict("b");
    expect(refused.json.details.causes[0].message).toBe(
      "The disruption budget web needs 1 healthy pods and has 1 currently",
    );
    expect([refused.status, refused.headers["retry-after"]]).toEqual([429, undefined]);
    expect((await evict("a")).status).toBe(201);
    kubernetes.addNode("n2");
    expect((await evict("b")).status).toBe(429);
    pass(5);
    expect((await evict("b")).status).toBe(201);
  });

  it.each([
    [{ phase: "Pending" }, 201],
    [{ phase: "Succeeded", owner: "Job" }, 201],
    [{ ready: false }, 429],
  ])("of a pod with %o, under a budget below its minimum, gets %i", async (traits, status) => {
    const { evict, protect } = withPods(["a"], traits);
    protect({ minAvailable: 1 });
    expect((await evict("a")).status).toBe(status);
  });

  it("is told to wait for a new budget, and fails under two", async () => {
    const { evict, protect } = withPods(["a"]);
    protect({ minAvailable: 0, processingSeconds: 3 });
    expect(await evict("a")).toMatchObject({ status: 429, headers: { "retry-after": "10" } });
    protect({ minAvailable: 0 }, "second");
    const { status, json } = await evict("a");
    expect([status, json.reason]).toEqual([500, undefined]);
  });

  it("spends the budget for two minutes when its uid is wrong", async () => {
    const { evict, protect, pass } = withPods(["a", "b"]);
    protect({ minAvailable: 1 });
    expect((await evict("a", { preconditions: { uid: "another" } })).status).toBe(409);
    expect((await evict("a")).status).toBe(429);
    pass(120);
    expect((await evict("a")).status).toBe(201);
  });

  it("gets a 403 in a namespace that is being deleted, whose pods go by themselves", async () => {
    const { kubernetes, evict, pass } = withPods(["a"]);
    kubernetes.terminateNamespace("default");
    expect((await evict("a")).json).toMatchObject({
      code: 403,
      details: { causes: [{ reason: "NamespaceTerminating" }] },
    });
    pass(30);
    expect(kubernetes.pods()).toEqual([]);
  });

  it("never ends on a dead node, until the pod is deleted with no grace, which a finalizer still holds up", async () => {
    const { kubernetes, call, evict, podsOn, pass } = withPods(["a"]);
    kubernetes.addPod({ name: "held", node: "n1", terminationSeconds: "never" });
    kubernetes.setReady("n1", false);
    await Promise.all([evict("a"), evict("held")]);
    pass(3600);
    expect(await podsOn("n1")).toHaveLength(2);
    for (const name of ["a", "held"])
      await call("DELETE", `/api/v1/namespaces/default/pods/${name}?gracePeriodSeconds=0`);
    expect(await podsOn("n1")).toMatchObject([{ metadata: { name: "held" } }]);
  });
});

describe("the scheduler", () => {
  it("binds a waiting pod the moment a node allows it, and only one that tolerates its taints", async () => {
    const { kubernetes, patchSpec } = withPods([]);
    const taints = [{ key: "gpu", value: "a10", effect: "NoSchedule" }];
    await patchSpec({ unschedulable: true, taints });
    kubernetes.addPod({ name: "plain" });
    kubernetes.addPod({ name: "trainer", tolerations: [{ key: "gpu", operator: "Exists" }] });
    expect(kubernetes.landings()).toEqual([]);

    await patchSpec({ unschedulable: false });
    expect(kubernetes.landings()).toMatchObject([{ pod: "trainer", node: "n1" }]);
  });

  it("runs a DaemonSet on a cordoned node, and brings its pod straight back", async () => {
    const { kubernetes, evict, patchSpec, podsOn, pass } = withPods([]);
    await patchSpec({ unschedulable: true });
    kubernetes.addPod({ name: "agent", owner: "DaemonSet" });
    const [{ metadata }] = await podsOn("n1");
    await evict(metadata.name);
    pass(5);

    expect(metadata.ownerReferences).toMatchObject([{ kind: "DaemonSet", controller: true }]);
    expect((await podsOn("n1")).map((pod) => pod.metadata.uid === metadata.uid)).toEqual([false]);
  });

  it("lets a NoExecute taint evict past any budget", async () => {
    const { protect, patchSpec, podsOn, pass } = withPods(["a"]);
    protect({ minAvailable: 1 });
    await patchSpec({ taints: [{ key: "out", effect: "NoExecute" }] });
    pass(5);
    expect(await podsOn("n1")).toEqual([]);
  });

  it("collects the pods of a deleted Node a while later", async () => {
    const { call, podsOn, pass } = withPods(["a"], { owner: "none", emptyDir: true });
    await call("DELETE", "/api/v1/nodes/n1");
    expect(await podsOn("n1")).toMatchObject([{ spec: { volumes: [{ emptyDir: {} }] } }]);
    pass(52);
    expect(await podsOn("n1")).toEqual([]);
  });
});
