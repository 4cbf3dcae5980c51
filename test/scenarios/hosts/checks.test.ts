import { describe, expect, it } from "vitest";
import { cli } from "../../support/harness-cli.ts";
import { errorCodes, expectInService, expectUntouched, KUBEADM, start } from "../../support/scenario.ts";
import { addHost, bootstrapOf, joinHosts, plan, removeHosts, tasksOn } from "./set-up.ts";

describe("the plan of a join", () => {
  it("refuses hosts that would share a Node's name, before any token exists", async () => {
    const muster = start();
    const kubernetes = muster.simulator.kubernetes(KUBEADM);
    kubernetes.setReady("control-plane", false);
    const before = kubernetes.node("control-plane");
    const ids = ["Node1", "node1", "control-plane"].map((name) => addHost(muster, { name }));

    const planned = await plan(muster, joinHosts(ids));
    const operation = await muster.run(joinHosts(ids));

    expect(errorCodes(planned)).toEqual(ids.map(() => "node-name-taken"));
    expect(errorCodes(operation)).toEqual(errorCodes(planned));
    for (const { error } of planned.targets) expect(error.message).toContain("hostnamectl set-hostname");
    expect(bootstrapOf(muster).history).toEqual([]);
    expect(ids.flatMap((id) => tasksOn(muster, id))).toEqual([]);
    expect(kubernetes.node("control-plane")).toEqual(before);
  });

  it("refuses one host under two addresses, and names both", async () => {
    const muster = start();
    const id = addHost(muster, { host: { aliases: ["10.9.9.9"] } });

    const { targets } = await muster.run(joinHosts([id, "10.9.9.9"]));

    const error = { code: "host-listed-twice", message: expect.stringContaining(`${id} and 10.9.9.9`) };
    expect(targets).toMatchObject([{ error }, { error }]);
    expectUntouched(muster, id);
  });

  it("names what is wrong with each host, and the fix, and lets the fit one join", async () => {
    const muster = start();
    const unfit = [
      [{ host: { runtime: false } }, "host-not-ready", "start containerd"],
      [{ host: { swap: true } }, "host-not-ready", "swapoff -a"],
      [{ host: { kubeletEnabled: false } }, "host-not-ready", "systemctl enable kubelet"],
      [{ host: { ipForward: false } }, "host-not-ready", "net.ipv4.ip_forward=1"],
      [{ host: { kubeadm: "1.33.0" } }, "host-not-ready", "install kubeadm 1.34"],
      [{ host: { kubeadm: null } }, "host-not-ready", "kubeadm is not installed"],
      [{ host: { kubelet: "1.35.0" } }, "host-not-ready", "install kubelet 1.34"],
      [{ host: { kubelet: "1.30.0" } }, "host-not-ready", "install kubelet 1.34"],
      [{ host: { role: "half-joined" } }, "half-joined", "kubeadm reset"],
      [{ host: { reachable: false } }, "host-unreachable", "Check that the host is up"],
      [{ name: "a'$(reboot)\nb" }, "node-name-invalid", "hostnamectl"],
      [{ name: "under_score" }, "node-name-invalid", "hostnamectl"],
      [{ name: "n".repeat(70) }, "node-name-invalid", "hostnamectl"],
      [{ tags: {} }, "not-eligible", "eligible"],
    ] as const;
    const ids = unfit.map(([machine]) => addHost(muster, machine));
    const fit = addHost(muster, { host: { kubelet: "1.31.0" } });

    const planned = await plan(muster, joinHosts([...ids, fit]));
    expectUntouched(muster, fit);
    const operation = await muster.run(joinHosts([...ids, fit]));

    const errors = unfit.map(([, code, fix]) => ({ code, message: expect.stringContaining(fix) }));
    expect(planned.targets.map(({ error }) => error)).toEqual([...errors, undefined]);
    expect(planned.consents).toEqual([]);
    expect(errorCodes(operation)).toEqual(errorCodes(planned));
    expect(ids.flatMap((id) => tasksOn(muster, id))).toEqual([]);
    expectInService(muster, fit);
  });

  it("does not log in to a host that is not eligible", async () => {
    const muster = start();
    await plan(muster, joinHosts([addHost(muster, { tags: {} })]));
    expect(muster.simulator.state().sshCalls).toBe(0);
  });

  it("names a missing permission on bootstrap tokens", async () => {
    const muster = start();
    const id = addHost(muster);
    muster.simulator.kubernetes(KUBEADM).withdrawPermission("delete secrets");

    const { error } = await muster.run(joinHosts([id]));

    expect(error).toEqual({ code: "kubernetes-forbidden", message: expect.stringContaining("delete secrets") });
    expectUntouched(muster, id);
  });
});

describe.each(["control-plane", "other-cluster"] as const)("a host whose role is %s", (role) => {
  const code = role === "control-plane" ? "control-plane" : "in-another-cluster";
  const forced = { unreachable: true, drain: { force: true } };

  it("is refused by a join and by a removal, whatever the flags", async () => {
    const muster = start();
    const id = addHost(muster, { name: "theirs", host: { role } });
    const files = [...muster.simulator.hosts.get(id).files];
    // A Node of this cluster that gives the host's address.
    muster.simulator.kubernetes(KUBEADM).addNode("stale", ({ status }) => {
      status.addresses = [{ type: "InternalIP", address: id }];
    });

    const removed = await muster.run(removeHosts([id], forced));
    muster.simulator.kubernetes(KUBEADM).deleteNode("stale");
    const joined = await muster.run(joinHosts([id]));

    expect(errorCodes(joined)).toEqual([code]);
    expect(removed.targets).toMatchObject([{ outcome: "refused" }]);
    expect(tasksOn(muster, id)).toEqual([]);
    expect([...muster.simulator.hosts.get(id).files]).toEqual(files);
  });

  it("is not reset by the cleanup of a join that was left there earlier", async () => {
    const muster = start();
    const id = addHost(muster, { behaviour: "cleanup-fails" });
    const operation = await muster.run(joinHosts([id]));
    expect(operation.status).toBe("needs-attention");
    const { resets } = muster.simulator.instance(id);
    const { files } = muster.simulator.hosts.get(id);
    files.delete("/var/lib/kubelet/kubeadm-flags.env");
    for (const file of muster.simulator.hosts.get(addHost(muster, { host: { role } })).files) files.set(...file);
    muster.simulator.setBehaviour(id, "healthy");

    const cleaned = await muster.ended(await muster.ask("POST", `/v1/operations/${operation.id}/cleanup`));

    expect(cleaned.status).toBe("needs-attention");
    expect(muster.simulator.instance(id).resets).toBe(resets);
  });
});

describe("a host's key", () => {
  it("that has changed stops Muster before it logs in, and both fingerprints are shown", async () => {
    let attempts = 0;
    const muster = start({
      parts: ({ ssh }) => ({
        ssh: (request) => {
          attempts++;
          return ssh(request);
        },
      }),
    });
    const host = muster.simulator.hosts.get(addHost(muster));
    const old = host.keys.get().fingerprint;
    host.changeKey();
    const { fingerprint } = host.keys.get();
    const { id } = host.machine;

    // known_hosts is not overruled by a request.
    const { targets } = await muster.run(joinHosts([id], { hostKeys: { [id]: fingerprint } }));

    expect(targets).toMatchObject([{ outcome: "refused", error: { code: "host-key-changed" } }]);
    for (const each of [old, fingerprint]) expect(targets[0]?.error?.message).toContain(each);
    expect(host.commands.size).toBe(0);
    // One for the plan at submission at most, and one for the operation's own checks.
    expect(attempts).toBeLessThanOrEqual(2);
  });

  it("that is unknown is not accepted by --yes, is accepted by its fingerprint, and is then pinned", async () => {
    const muster = start();
    const id = addHost(muster, { host: { inKnownHosts: false } });
    const host = muster.simulator.hosts.get(id);
    const { fingerprint } = host.keys.get();
    const line = `join ${KUBEADM}/workers ${id} --label team=ml --taint gpu=a10:NoSchedule --yes`;

    const refused = await cli(muster, line);
    expect(refused.exitCode).not.toBe(0);
    expect(refused.stdout + refused.stderr).toContain(fingerprint);
    expect(host.commands.size).toBe(0);

    expect((await cli(muster, `${line} --host-key ${id}=${fingerprint}`)).exitCode).toBe(0);
    expectInService(muster, id);

    expect(errorCodes(await plan(muster, removeHosts([id])))).toEqual([undefined]);
    host.changeKey();
    expect(errorCodes(await muster.run(removeHosts([id])))).toEqual(["host-key-changed"]);
    expectInService(muster, id);
  });

  it("that changes during a join stops the join, and nothing more is sent", async () => {
    const muster = start();
    const id = addHost(muster);
    const operation = await muster.submit(joinHosts([id]));
    await muster.until(() => muster.simulator.instance(id).pool !== null);
    muster.simulator.hosts.get(id).changeKey();
    const { sshCalls } = muster.simulator.state();

    const { targets } = await muster.ended(operation);

    expect(targets).toMatchObject([{ outcome: "needs-attention" }]);
    expect(JSON.stringify(targets)).toContain("Somebody may be posing as it");
    expect(muster.simulator.state().sshCalls).toBe(sshCalls);
    expect(muster.simulator.instance(id).releasedAt).toBeNull();
  });
});

describe("a cluster whose eligible hosts are a network", () => {
  const startWithNetwork = () =>
    start({ config: ({ clusters }) => Object.assign(clusters[KUBEADM], { eligible: { networks: ["10.0.0.0/24"] } }) });

  it.each([
    ["workers", `If you meant the pool, write ${KUBEADM}/workers`],
    ["gpu-1.example.com", "add the name to its hosts"],
    ["10.0.1.2", "add it to its hosts or networks"],
  ])("refuses %s with the fix", async (id, fix) => {
    const { targets } = await plan(startWithNetwork(), joinHosts([id]));

    expect(targets[0].error).toEqual({ code: "not-eligible", message: expect.stringContaining(fix) });
  });

  it("says why it lists no machine", async () => {
    const { stderr } = await cli(startWithNetwork(), `machines ${KUBEADM}`);

    expect(stderr).toContain("is not listed, and can still join");
  });
});
