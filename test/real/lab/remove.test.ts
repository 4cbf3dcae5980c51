import { expect, it } from "vitest";
import {
  expectJoinedOnce,
  expectSpare,
  expectSuccess,
  isOpen,
  join,
  kubectl,
  remove,
  serve,
  takeHosts,
} from "../../support/lab.ts";

it("removes only the one of three clones that was named, though they share a machine id", async () => {
  const hosts = takeHosts(3);
  const [first, second, third] = hosts;
  for (const host of hosts) await host.run(`echo ${"c10e".repeat(8)} >/etc/machine-id`);
  const muster = await serve();
  expectSuccess(await muster.run(join(hosts)));

  const result = await muster.cli("remove", "metal", second.address, "--yes");

  expect(result.exitCode, result.stdout + result.stderr).toBe(0);
  await expectSpare(second);
  for (const host of [first, third]) await expectJoinedOnce(host);
});

it("never joins or resets a control plane or another cluster's member, whatever the flags", async () => {
  const hosts = takeHosts(4);
  const members = hosts.slice(0, 2);
  const muster = await serve();
  expectSuccess(await muster.run(join(members)));
  for (const host of [hosts[0], hosts[2]])
    await host.run("mkdir -p /var/lib/etcd/member; touch /var/lib/etcd/member/db");
  for (const host of [hosts[1], hosts[3]]) {
    await host.run(
      "kubeadm init phase certs ca --cert-dir /tmp/other; mkdir -p /etc/kubernetes/pki; cp /tmp/other/ca.crt /etc/kubernetes/pki/",
    );
  }

  const forced = { unreachable: true, drain: { force: true } };
  for (const request of [remove(members), remove(members, forced), join(hosts.slice(2))]) {
    const { targets } = await muster.run(request);
    expect(targets.map(({ outcome, error }) => `${outcome} ${error?.code}`)).toEqual([
      "refused control-plane",
      "refused in-another-cluster",
    ]);
  }
  for (const host of hosts) expect(await host.kubeadmRuns("reset")).toBe(0);
  for (const host of members) await expectJoinedOnce(host);
});

it("configures a node, reports and fixes its drift, and moves it with what others set on it", async () => {
  const hosts = takeHosts(2);
  const [host] = hosts;
  const muster = await serve();
  expectSuccess(await muster.run(join(hosts)));
  const labels = async () => (await host.node()).metadata.labels;
  const cli = async (line: string, exitCode = 0) => {
    const result = await muster.cli(...line.split(" "));
    expect(result.exitCode, result.stdout + result.stderr).toBe(exitCode);
    return result.stdout;
  };

  await cli("configure metal n1 --label shift=night --taint batch=yes:NoSchedule --yes");
  expect(await labels()).toMatchObject({ shift: "night" });
  await cli("drift metal");

  await kubectl("label", "node/n1", "shift-", "rack=r12");
  expect(await cli("drift metal", 1)).toMatch(/n1.*shift/s);
  await cli("drift metal --fix --yes");
  expect(await labels()).toMatchObject({ shift: "night" });

  await cli("move metal n1 --to batch --yes");
  expect(await labels()).toMatchObject({
    "muster/pool": "batch",
    tier: "batch",
    team: "ml",
    shift: "night",
    rack: "r12",
  });
  await expect
    .poll(async () => (await host.node()).spec.taints)
    .toEqual([{ key: "batch", value: "yes", effect: "NoSchedule" }]);
  expect(isOpen(await host.node(), ["batch"])).toBe(true);
  await cli("drift metal");
});
