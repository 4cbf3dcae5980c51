import { expect, it } from "vitest";
import {
  errorCodes,
  expectFree,
  expectInService,
  GPU_TAINT,
  KUBEADM,
  start,
  TEAM_LABEL,
} from "../../support/scenario.ts";
import { enter, PLATFORMS } from "../chat/room.ts";
import { members, runUntil, save } from "../schedules/set-up.ts";
import { addHost, plan } from "./set-up.ts";

const kubernetesConfig = { labels: TEAM_LABEL, taints: [GPU_TAINT] };
const scale = (more: object) => ({
  kind: "scale",
  clusterId: KUBEADM,
  nodePoolId: "workers",
  kubernetesConfig,
  ...more,
});

it.each(PLATFORMS)("on %s a host is joined and removed, with no word of erasing", async (platform) => {
  const { muster, room } = enter(platform, {
    config: ({ chat }) => Object.assign(chat.dingtalk, { allowDestructive: true }),
  });
  const id = addHost(muster);

  const joining = await room.say(`join ${KUBEADM}/workers ${id} --label team=ml --taint gpu=a10:NoSchedule`);
  expect(joining.text).not.toMatch(/erase|reinstall/i);
  await room.choose(joining, "Confirm");
  await room.shows("succeeded");
  expectInService(muster, id);

  await room.choose(await room.say(`remove ${KUBEADM} ${id}`), "Confirm");
  await muster.until(() => muster.simulator.instance(id).node === null);
  expectFree(muster, id);
});

it("a scale joins standby hosts, passes over one that is down, and gives them back", async () => {
  const muster = start();
  const standby = [{ status: "stopped" as const }, {}, {}].map((machine) => addHost(muster, machine));

  expect((await muster.run(scale({ size: 2, standby }))).status).toBe("succeeded");
  for (const id of standby.slice(1)) expectInService(muster, id);

  expect((await muster.run(scale({ size: 0, standby }))).status).toBe("succeeded");
  for (const id of standby) expectFree(muster, id);
});

it("a scale that would have to buy is refused in words", async () => {
  const muster = start();

  const reply = await muster.call("POST", "/v1/plans", scale({ size: 2, buy: true }));

  expect(JSON.stringify(reply.body)).toMatch(/cannot buy/);
  expect((await muster.run(scale({ size: 2, buy: true }))).status).toBe("failed");
  expect(members(muster, KUBEADM)).toEqual([]);
});

it("a schedule brings standby hosts in by day, and resets them at night", async () => {
  const muster = start({ startAt: Date.parse("2027-03-01T07:30Z") });
  const standby = [addHost(muster), addHost(muster)];
  const rules = [
    { cron: "0 8 * * *", size: 2 },
    { cron: "0 9 * * *", size: 0 },
  ];
  const saved = await save(muster, { ...scale({ standby }), kind: undefined, timezone: "UTC", rules });
  expect(saved.status).toBe("active");

  await runUntil(muster, "2027-03-01T08:10Z");
  for (const id of standby) expectInService(muster, id);
  await runUntil(muster, "2027-03-01T09:10Z");
  for (const id of standby) expectFree(muster, id);
});

it("a schedule needs consent for standby machines only where joining erases them", async () => {
  const rules = [{ cron: "0 8 * * *", size: 1 }];
  const schedule = { clusterId: "vke-demo", nodePoolId: "workers", standby: ["i-abc"], timezone: "UTC", rules };

  await expect(save(start(), schedule)).rejects.toThrow("confirmDiskWipe: must be true with standby");
});

it("a host moves to another cluster, unless that cluster's version does not fit it", async () => {
  const pools = [{ name: "workers" }];
  const clusters = [
    { id: "next-door", cloud: "kubeadm", version: "1.34", pools },
    { id: "older", cloud: "kubeadm", version: "1.32", pools },
  ];
  const muster = start({ world: { clusters } });
  const id = addHost(muster, { pool: "workers" });
  const move = (clusterId: string) => ({
    kind: "move",
    clusterId: KUBEADM,
    nodes: [id],
    to: { clusterId, nodePoolId: "workers", kubernetesConfig },
  });

  expect(errorCodes(await plan(muster, move("older")))).toEqual(["host-not-ready"]);
  expect((await muster.run(move("next-door"))).status).toBe("succeeded");

  expect(muster.simulator.instance(id)).toMatchObject({ cluster: "next-door", resets: 1, phase: "running" });
  expect(
    muster.simulator
      .kubernetes(KUBEADM)
      .nodes()
      .map(({ metadata }) => metadata.name)
      .sort(),
  ).toEqual(["control-plane", "system-1"]);
});

it("a removal that names the wrong cluster is refused for as long as the host serves in another", async () => {
  const muster = start({
    world: { clusters: [{ id: "next-door", cloud: "kubeadm", version: "1.34", pools: [{ name: "workers" }] }] },
  });
  const nodes = [addHost(muster, { pool: "workers" })];
  const remove = (clusterId: string) =>
    muster.run({ kind: "remove", clusterId, nodes, drain: { allowLastNode: true } });
  const to = { clusterId: "next-door", nodePoolId: "workers" };
  expect(await muster.run({ kind: "move", clusterId: KUBEADM, nodes, to })).toMatchObject({ status: "succeeded" });

  expect(errorCodes(await remove(KUBEADM))).toEqual(["node-not-found"]);

  expect((await remove("next-door")).status).toBe("succeeded");
  expect((await remove(KUBEADM)).targets).toMatchObject([{ outcome: "unchanged" }]);
});
