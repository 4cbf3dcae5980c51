import { describe, expect, it } from "vitest";
import { SUDO_PASSWORD } from "../../../simulator/hosts/shell.ts";
import { isHeld } from "../../../simulator/model/node-watch.ts";
import {
  errorCodes,
  expectFree,
  expectInService,
  expectUntouched,
  GPU_TAINT,
  KUBEADM,
  outcomes,
  start,
} from "../../support/scenario.ts";
import { addHost, bootstrapOf, expectNowhere, joinHosts, plan, tasksOn, tokenSecrets } from "./set-up.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

describe("a join of hosts", () => {
  it("gives each its own short-lived token, which is gone afterwards and is kept nowhere", async () => {
    const muster = start();
    const ids = [addHost(muster), addHost(muster), addHost(muster, { behaviour: "init-fails" })];

    const operation = await muster.run(joinHosts(ids));

    const { history, secrets } = bootstrapOf(muster);
    expect(outcomes(operation)).toEqual(["succeeded", "succeeded", "rolled-back"]);
    expect(new Set(tokenSecrets(muster)).size).toBe(3);
    for (const { data, createdAt } of history) expect(Date.parse(data.expiration) - createdAt).toBeLessThan(3600_000);
    expect(secrets.size).toBe(0);
    expectNowhere(muster, tokenSecrets(muster), operation);
  });

  it("looks at a fit host once from its plan to its start, and again once that look is old", async () => {
    const muster = start();
    const id = addHost(muster);
    const { callsByAction } = muster.simulator.hosts.ssh;

    await plan(muster, joinHosts([id]));
    await muster.wait(11);
    await plan(muster, joinHosts([id]));
    await muster.run(joinHosts([id]));

    expectInService(muster, id);
    expect(callsByAction.inspect).toBe(2);
  });

  it("takes no further login when others' writes to the new Node beat its patches", async () => {
    const loginsWhere = async (areBeaten: boolean[]) => {
      const muster = start();
      const id = addHost(muster);
      const kubernetes = muster.simulator.kubernetes(KUBEADM);
      const write = (name: string, index: number) =>
        kubernetes.editNode(name, ({ metadata }) => Object.assign(metadata.labels, { theirs: `${index}` }));
      for (const [index, isBeaten] of areBeaten.entries())
        kubernetes.beforeNextPatch((name) => isBeaten && write(name, index));
      await muster.run(joinHosts([id]));
      expectInService(muster, id);
      return muster.simulator.hosts.ssh.calls;
    };
    expect(await loginsWhere([true, true, false, true, true])).toBe(await loginsWhere([]));
  });

  it("whose host goes silent just after its plan fails, with nothing left to clear", async () => {
    const muster = start();
    const id = addHost(muster);
    await plan(muster, joinHosts([id]));
    muster.simulator.hosts.get(id).settings.reachable = false;

    expect(outcomes(await muster.run(joinHosts([id])))).toEqual(["rolled-back"]);
    expect(bootstrapOf(muster).secrets.size).toBe(0);
  });

  it("holds the Node from its first version until it has a label that a kubelet may not set", async () => {
    const muster = start();
    const id = addHost(muster, { name: "GPU-1" });
    const labels = { team: "ml", "node-role.kubernetes.io/worker": "" };

    await muster.run(joinHosts([id], { kubernetesConfig: { labels, taints: [GPU_TAINT] } }));

    expectInService(muster, id);
    const versions = muster.simulator.kubernetes(KUBEADM).history("gpu-1");
    const open = versions.filter(({ node }) => !isHeld(node));
    expect(isHeld(versions[0].node)).toBe(true);
    expect(open).not.toEqual([]);
    for (const { node } of open) expect(node.metadata.labels).toMatchObject({ ...labels, "muster/pool": "workers" });
  });

  it("gives a node its pool's labels and taints from the config", async () => {
    const taints = [{ key: "dedicated", value: "batch", effect: "NoSchedule" }];
    const pools = [{ name: "batch", labels: { tier: "batch" }, taints }];
    const muster = start({ world: { clusters: [{ id: KUBEADM, pools }] } });
    const id = addHost(muster);

    await muster.run(joinHosts([id], { nodePoolId: "batch" }));

    expect(muster.simulator.instance(id)).toMatchObject({
      pool: "batch",
      node: { metadata: { labels: { tier: "batch", team: "ml" } }, spec: { taints: [...taints, GPU_TAINT] } },
    });
  });

  it("that fails after ca.crt clears what it wrote, reports kubeadm's error, and can be done again", async () => {
    const muster = start();
    const id = addHost(muster, { behaviour: "init-fails" });
    const { files } = muster.simulator.hosts.get(id);
    const operation = await muster.submit(joinHosts([id]));
    await muster.until(() => files.has("/etc/kubernetes/pki/ca.crt"));

    const { targets } = await muster.ended(operation);

    expect(targets).toMatchObject([
      { outcome: "rolled-back", error: { message: expect.stringContaining("the kubelet is not healthy") } },
    ]);
    expectFree(muster, id);
    expect(muster.simulator.instance(id)).toMatchObject({ joins: 1, resets: 0 });
    muster.simulator.setBehaviour(id, "healthy");
    expect((await muster.run(joinHosts([id]))).status).toBe("succeeded");
  });

  it.each([
    ["join", "dropped-after"],
    ["join", "dropped-before"],
    ["join", "unreachable"],
    ["read", "dropped-after"],
    ["inspect", "dropped-after"],
  ] as const)("runs kubeadm once when a %s meets the fault %s", async (action, fault) => {
    const muster = start();
    const id = addHost(muster);
    const operation = await muster.submit(joinHosts([id]));
    await muster.until(() => muster.statesOf(operation).includes("AddToNodePool"));
    muster.simulator.hosts.ssh.failNext(action, fault, 2);

    expect((await muster.ended(operation)).status).toBe("succeeded");

    expect(tasksOn(muster, id)).toEqual(["join"]);
    expectInService(muster, id);
  });

  it("is read, and not repeated, after the service is killed and the host falls silent", async () => {
    const muster = start();
    const id = addHost(muster);
    const { settings } = muster.simulator.hosts.get(id);
    const operation = await muster.submit(joinHosts([id]));
    await muster.until(() => muster.simulator.instance(id).pool !== null);

    settings.reachable = false;
    await muster.restart();
    await muster.wait(120);
    settings.reachable = true;

    expect((await muster.ended(operation)).status).toBe("succeeded");
    expect(tasksOn(muster, id)).toEqual(["join"]);
    expectInService(muster, id);
  });

  it("that a restart of the host cuts short is undone, and its token's file with it", async () => {
    const muster = start();
    const id = addHost(muster);
    const operation = await muster.submit(joinHosts([id]));
    await muster.until(() => muster.simulator.instance(id).pool !== null);

    muster.simulator.hosts.get(id).reboot();

    expect((await muster.ended(operation)).targets).toMatchObject([
      { outcome: "rolled-back", error: { message: expect.stringContaining("cut short") } },
    ]);
    expectFree(muster, id);
  });

  it("fails quickly and names the signer when the cluster does not sign for the token", async () => {
    const muster = start();
    const id = addHost(muster);
    bootstrapOf(muster).hasSigner = false;

    const { targets, createdAt, endedAt } = await muster.run(joinHosts([id]));

    expect(targets[0]?.error?.message).toContain("bootstrapsigner");
    expect(Date.parse(endedAt ?? "") - Date.parse(createdAt)).toBeLessThan(90_000);
    expectUntouched(muster, id);
    expect(bootstrapOf(muster).secrets.size).toBe(0);
  });

  it("lets only one of two operations have a Node's name", async () => {
    const muster = start();
    const ids = [addHost(muster, { name: "twin" }), addHost(muster, { name: "twin" })];

    const racing = [await muster.submit(joinHosts([ids[0]])), await muster.submit(joinHosts([ids[1]]))];
    const ended = [await muster.ended(racing[0]), await muster.ended(racing[1])];

    expect(ended.map(({ status }) => status).sort()).toEqual(["failed", "succeeded"]);
    expect(ids.flatMap((id) => tasksOn(muster, id))).toEqual(["join"]);
  });

  it("leaves alone a Node of its name that appears while kubeadm runs", async () => {
    const muster = start();
    const kubernetes = muster.simulator.kubernetes(KUBEADM);
    const id = addHost(muster, { name: "contested" });
    const operation = await muster.submit(joinHosts([id]));
    await muster.until(() => muster.simulator.instance(id).pool !== null);
    kubernetes.addNode("contested");

    const { targets } = await muster.ended(operation);

    expect(targets[0]?.error?.message).toContain("not registered by this join");
    expect(kubernetes.node("contested")).toBeDefined();
    expect(kubernetes.history("contested").filter(({ writer }) => writer === "client")).toEqual([]);
  });
});

describe("a user other than root", () => {
  const asOps = (more: object, secrets = {}) =>
    start({ config: ({ clusters }) => Object.assign(clusters[KUBEADM].ssh, { user: "ops" }, more), secrets });

  it("joins with a sudo password, past a banner, and the password is kept nowhere", async () => {
    const muster = asOps({ sudoPasswordSecret: "SUDO" }, { SUDO: SUDO_PASSWORD });
    const banner = "Authorised use only\nstate=ended";
    const ids = (["password", "passwordless"] as const).map((sudo) => addHost(muster, { host: { sudo, banner } }));

    const operation = await muster.run(joinHosts(ids));

    for (const id of ids) expectInService(muster, id);
    expectNowhere(muster, [SUDO_PASSWORD], operation);
  });

  it.each([
    ["password", {}, "ssh.sudoPasswordSecret"],
    ["password", { sudoPasswordSecret: "SUDO" }, "Correct the secret SUDO"],
    ["forbidden", {}, "sudoers"],
  ] as const)("whose sudo is %s, with %o, is told of %s", async (sudo, config, fix) => {
    const muster = asOps(config, { SUDO: "wrong" });

    const { targets } = await plan(muster, joinHosts([addHost(muster, { host: { sudo } })]));

    expect(targets).toMatchObject([{ error: { code: "access-denied", message: expect.stringContaining(fix) } }]);
  });
});

describe("initializeScript", () => {
  it("arrives as it was written, runs once, and may install the kubelet", async () => {
    const muster = start();
    const id = addHost(muster, { host: { kubeadm: null, kubelet: null } });
    const script = `echo 'it'\\''s' "$(hostname)" \`id\`\nexport PASSWORD=hunter2\n`;
    muster.simulator.hosts.ssh.failNext("initialize", "dropped-after");

    const operation = await muster.run(joinHosts([id], { initializeScript: base64(script) }));

    expectInService(muster, id);
    expect(muster.simulator.hosts.get(id).scripts).toEqual([script]);
    expectNowhere(muster, ["hunter2", base64(script)], operation);
  });

  it("that fails ends the join before any token exists", async () => {
    const muster = start();
    const id = addHost(muster);

    const operation = await muster.run(joinHosts([id], { initializeScript: base64("exit 3\n") }));

    expect(errorCodes(operation)).toEqual(["node-failed"]);
    expect(operation.targets[0]?.error?.message).toContain("status 3");
    expect(bootstrapOf(muster).history).toEqual([]);
    expectFree(muster, id);
  });
});

it.each([
  ["a label's value", { kubernetesConfig: { labels: { team: "$(reboot)" } } }],
  ["a taint's value", { kubernetesConfig: { taints: [{ ...GPU_TAINT, value: "a'\nb" }] } }],
  ["a host", { instanceIds: ["10.0.0.9;reboot"] }],
  ["a host's key", { hostKeys: { "10.0.0.9": "$(reboot)" } }],
])("shell syntax in %s is refused before any login", async (_title, fields) => {
  const muster = start();

  const { status } = await muster.call("POST", "/v1/operations", joinHosts([addHost(muster)], fields));

  expect(status).toBe(422);
  expect(muster.simulator.state().sshCalls).toBe(0);
});

it("says that a host has gone silent while it joins or leaves, and carries on when it is back", async () => {
  const muster = start();
  const id = addHost(muster);
  const { settings } = muster.simulator.hosts.get(id);

  for (const [request, task] of [
    [joinHosts([id]), "join"],
    [{ kind: "remove", clusterId: KUBEADM, nodes: [id] }, "reset"],
  ]) {
    const operation = await muster.submit(request);
    await muster.until(() => tasksOn(muster, id).includes(task));
    settings.reachable = false;
    await muster.wait(60);
    expect((await muster.operation(operation.id)).targets[0]?.waitingOn).toContain("did not answer over SSH");
    settings.reachable = true;
    expect((await muster.ended(operation)).status).toBe("succeeded");
  }
});

it("leaves the cordon that somebody sets on a host's Node while it has only the hold's taint", async () => {
  const muster = start();
  const id = addHost(muster);
  const kubernetes = muster.simulator.kubernetes(KUBEADM);
  const operation = await muster.submit(joinHosts([id]));
  await muster.until(() => muster.simulator.instance(id).pool !== null);
  kubernetes.setOutage(true);
  await muster.wait(30);
  kubernetes.editNode(muster.simulator.instance(id).node.metadata.name, ({ spec }) => {
    expect(spec.unschedulable).toBeUndefined();
    spec.unschedulable = true;
  });
  kubernetes.setOutage(false);

  expect(outcomes(await muster.ended(operation))).toEqual(["succeeded"]);
  const { spec } = muster.simulator.instance(id).node;
  expect([spec.unschedulable, spec.taints.some(({ key }) => key === "muster/hold")]).toEqual([true, false]);
});
