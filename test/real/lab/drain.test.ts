import { expect, it, onTestFinished } from "vitest";
import {
  apply,
  deployment,
  expectJoinedOnce,
  expectSpare,
  expectSuccess,
  join,
  kubectl,
  list,
  remove,
  serve,
  takeHosts,
  until,
  watchNodes,
} from "../../support/lab.ts";

const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";

function budget(app: string, minAvailable: number) {
  const spec = { minAvailable, selector: { matchLabels: { app } } };
  return { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name: app }, spec };
}

const prefers = (host: string) => ({
  weight: 100,
  preference: { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [host] }] },
});

/** How many pods the scheduler has ever placed for this Deployment. */
async function starts(name: string) {
  const events = await list("events", "--field-selector=reason=Scheduled");
  return events.filter(({ involvedObject }) => involvedObject.name.startsWith(`${name}-`)).length;
}

it("drains real pods within their disruption budget, then resets the host and deletes its Node", async () => {
  const [leaving, staying] = takeHosts(2);
  const muster = await serve();
  expectSuccess(await muster.run(join([leaving, staying])));
  await kubectl("cordon", staying.name);
  await apply(deployment("web", 2), budget("web", 2));
  await kubectl("rollout", "status", "deployment/web", "--timeout=60s");
  await kubectl("uncordon", staying.name);
  const placement = async () =>
    (await list("pods")).map(({ spec, metadata }) => [spec.nodeName, metadata.deletionTimestamp]);

  const { id } = await muster.client.submit(remove([leaving]));
  await until(async () => /budget/i.test((await muster.client.getOperation(id)).targets[0]?.waitingOn));
  expect(await placement()).toEqual([
    ["n1", undefined],
    ["n1", undefined],
  ]);
  expect(await leaving.kubeadmRuns("reset")).toBe(0);
  await apply(budget("web", 1));

  expectSuccess(await muster.client.wait(id));
  await expectSpare(leaving);
  expect(await leaving.run("ctr --namespace k8s.io tasks list --quiet")).toBe("");
  expect(await placement()).toEqual([
    ["n2", undefined],
    ["n2", undefined],
  ]);
  await expectJoinedOnce(staying);
});

it("restarts each real pod once, whatever it tolerates or prefers, and keeps its budget under a NoExecute taint", async () => {
  const hosts = takeHosts(3);
  const [first, second, staying] = hosts;
  const muster = await serve();
  expectSuccess(await muster.run(join(hosts)));
  const versions = [];
  onTestFinished(watchNodes((node) => versions.push(node)));
  await kubectl("cordon", second.name);
  await apply(
    deployment("hopper", 1, {
      affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [prefers("n1"), prefers("n2")] } },
    }),
    deployment("sticky", 1, {
      nodeSelector: { "kubernetes.io/hostname": first.name },
      tolerations: [{ operator: "Exists" }],
    }),
  );
  await kubectl("wait", "deployments", "--all", "--for=condition=Available", "--timeout=60s");
  await kubectl("uncordon", second.name);

  const removal = await muster.run(remove([first, second]));

  expectSuccess(removal);
  expect(removal.targets.map(({ evicted = [] }) => evicted.length)).toEqual([2, 0]);
  expect([await starts("hopper"), await starts("sticky")]).toEqual([2, 2]);
  expect(versions.findLast(({ metadata }) => metadata.name === first.name).metadata.labels).toHaveProperty([EXCLUDED]);

  await kubectl("rollout", "status", "deployment/hopper", "--timeout=60s");
  await apply(budget("hopper", 1));
  const taint = {
    kind: "configure",
    clusterId: "metal",
    nodes: [staying.name],
    kubernetesConfig: { taints: ["repair:NoExecute"] },
  };
  const { id } = await muster.client.submit(taint);
  await until(async () => /budget/.test((await muster.client.getOperation(id)).targets[0]?.waitingOn));
  expect((await list("pods", "--selector=app=hopper")).map(({ metadata }) => metadata.deletionTimestamp)).toEqual([
    undefined,
  ]);

  await kubectl("delete", "pdb", "hopper");

  expectSuccess(await muster.client.wait(id));
  await expect
    .poll(async () => (await staying.node()).spec.taints)
    .toMatchObject([{ key: "repair", effect: "NoExecute" }]);
});
