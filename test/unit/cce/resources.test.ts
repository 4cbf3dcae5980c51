import { describe, expect, it } from "vitest";
import { CceClusterSpec, CceNodePoolSpec } from "../../../lib/core/resources/specs/cce.ts";
import { CLUSTER, present, setUp } from "./setting.ts";

const MARK = "0123456789abcdef0123456789abcdef";

const CLUSTER_FIELDS = {
  name: "reports",
  description: "For reports",
  flavor: "cce.s2.small",
  version: "1.31",
  vpcId: "vpc-1",
  subnetId: "net-1",
  highwaySubnetId: "net-2",
  networkMode: "vpc-router",
  containerNetworkCIDR: "172.20.0.0/16",
  kubeProxyMode: "ipvs",
  type: "ARM64",
  availabilityZone: "ap-southeast-1b",
};

const POOL_FIELDS = {
  clusterId: CLUSTER,
  name: "batch_jobs",
  instances: 2,
  flavor: "c7.large.2",
  availabilityZone: "ap-southeast-1b",
  os: "Ubuntu 22.04",
  rootVolume: { volumeType: "SAS", size: 50 },
  dataVolumes: [{ volumeType: "GPSSD", size: 150, "hw:passthrough": true }],
  sshKeyName: "demo",
  labels: [{ key: "team", value: "data" }],
  preInstall: "echo 前",
  postInstall: "echo after",
  publicIp: { eip: { ipType: "5_bgp", bandwidth: { size: 5, chargeMode: "traffic" } } },
};

/** Drives one resource as an apply would, a call at a time. */
function drive(type: "cce-cluster" | "cce-node-pool", fields: object = {}, world = {}) {
  const setting = setUp({ keyPairs: ["ops"], ...world });
  const parse = (more: object = {}) =>
    type === "cce-cluster"
      ? CceClusterSpec.parse({ ...CLUSTER_FIELDS, ...fields, ...more })
      : CceNodePoolSpec.parse({ ...POOL_FIELDS, ...fields, ...more });
  const driver = present(setting.provisioner.drivers[type]);
  const subject = { spec: parse(), mark: MARK, token: "t", id: "", memo: {} };
  async function create() {
    Object.assign(subject, await driver.create(subject));
    setting.wait(400);
    return driver.observe(subject);
  }
  return { ...setting, driver, subject, parse, create };
}

describe("a CCE cluster", () => {
  it("reaches the cloud with every property", async () => {
    const { create, simulator, subject } = drive("cce-cluster");
    expect(await create()).toEqual({ state: "ready", outputs: { id: subject.id } });
    expect(simulator.model.clusters.get(subject.id)).toMatchObject({
      name: "reports",
      declared: {
        description: "For reports",
        flavor: "cce.s2.small",
        version: "v1.31",
        type: "ARM64",
        hostNetwork: { vpc: "vpc-1", subnet: "net-1", highwaySubnet: "net-2" },
        containerNetwork: { mode: "vpc-router", cidrs: [{ cidr: "172.20.0.0/16" }] },
        kubeProxyMode: "ipvs",
        masters: [{ availabilityZone: "ap-southeast-1b" }],
      },
    });
  });

  it("asks for three zones and for iptables in so many words", async () => {
    const fields = { multiAZ: true, availabilityZone: undefined, kubeProxyMode: undefined };
    const { create, simulator, subject } = drive("cce-cluster", fields);
    await create();
    const declared = { extendParam: { clusterAZ: "multi_az" }, kubeProxyMode: "iptables" };
    expect(simulator.model.clusters.get(subject.id)).toMatchObject({ declared });
  });

  it("that ends in Error has failed, and can be deleted", async () => {
    const { create, driver, subject, wait } = drive("cce-cluster", {}, { switches: ["cce-cluster-creation-fails"] });
    expect(await create()).toMatchObject({ state: "failed", reason: expect.stringContaining("Error") });
    Object.assign(subject, await driver.delete(subject));
    expect(await driver.observe(subject)).toMatchObject({ state: "busy" });
    wait(100);
    expect([await driver.observe(subject), await driver.delete(subject)]).toEqual([{ state: "absent" }, undefined]);
  });

  it("is deleted without any server that is still in it losing its life or its disk", async () => {
    const { driver, subject, simulator, wait } = drive("cce-cluster");
    const before = simulator.state().instances.filter(({ cluster }) => cluster === CLUSTER);
    await driver.delete({ ...subject, id: CLUSTER });
    wait(100);
    expect(before).toMatchObject([{ bought: true }]);
    expect(simulator.instance(present(before[0]).id)).toMatchObject({ exists: true, diskWipes: 0, pool: null });
  });
});

describe("a CCE node pool", () => {
  it("reaches the cloud with every property", async () => {
    const { create, simulator, subject } = drive("cce-node-pool");
    expect(await create()).toEqual({ state: "ready", outputs: { id: subject.id } });
    expect(simulator.pool(CLUSTER, "batch-jobs")).toMatchObject({
      counts: { running: 2 },
      labels: { team: "data" },
      declared: {
        flavor: "c7.large.2",
        az: "ap-southeast-1b",
        os: "Ubuntu 22.04",
        login: { sshKey: "demo" },
        rootVolume: { volumetype: "SAS", size: 50 },
        dataVolumes: [{ volumetype: "GPSSD", size: 150, "hw:passthrough": true }],
        publicIP: { iptype: "5_bgp", bandwidth: { size: 5, sharetype: "PER", chargemode: "traffic" } },
        extendParam: { "alpha.cce/preInstall": "ZWNobyDliY0=", "alpha.cce/postInstall": "ZWNobyBhZnRlcg==" },
      },
    });
  });

  it("changes its name, labels and key pair in one call, and keeps its size and what others set", async () => {
    const { create, driver, simulator, subject, parse, wait } = drive("cce-node-pool");
    await create();
    const pool = simulator.pool(CLUSTER, subject.id);
    Object.assign(pool, { labels: { ...pool.labels, owner: "ops" }, taints: [{ key: "a", effect: "NoSchedule" }] });
    const changed = {
      ...subject,
      spec: parse({ name: "night", labels: [{ key: "shift", value: "night" }], sshKeyName: "ops", instances: 0 }),
    };

    expect([await driver.update(changed, subject.spec), await driver.update(changed, subject.spec)]).toEqual([
      {},
      undefined,
    ]);
    wait(400);
    expect(pool.labels).toEqual({ owner: "ops", shift: "night" });
    expect(pool).toMatchObject({ name: "night", counts: { running: 2 }, taints: [{ key: "a" }] });
    expect(pool.declared).toMatchObject({ login: { sshKey: "ops" }, userTags: [{ value: MARK }] });
  });

  it("that is sold out has failed, with the cloud's reason", async () => {
    const { create } = drive("cce-node-pool", {}, { switches: ["cce-new-pools-sell-out"] });
    expect(await create()).toEqual({ state: "failed", reason: expect.stringMatching(/1 of 2 nodes.*sold out/) });
  });

  it("cannot be deleted while it installs nodes, and then takes its servers with it", async () => {
    const { driver, subject, simulator, wait } = drive("cce-node-pool");
    Object.assign(subject, await driver.create(subject));
    await expect(driver.delete(subject)).rejects.toMatchObject({ name: "Busy" });
    wait(400);
    const servers = [...simulator.pool(CLUSTER, subject.id).members].map(({ machine }) => machine.id);
    await driver.delete(subject);
    wait(100);

    expect(await driver.observe(subject)).toEqual({ state: "absent" });
    expect(servers.map((id) => simulator.instance(id).exists)).toEqual([false, false]);
  });

  it("keeps its scripts out of an error", async () => {
    const { driver, subject, canned } = drive("cce-node-pool");
    canned.push({ status: 400, body: { errorCode: "CCE.01400001", message: "bad script ZWNobyBhZnRlcg==" } });
    await expect(driver.create(subject)).rejects.toThrow("bad script …");
  });
});

it.each([
  ["cce-cluster", "CreateCluster"],
  ["cce-node-pool", "CreateNodePool"],
] as const)("a %s whose reply was lost is found by its mark, and never by its name alone", async (type, call) => {
  const { driver, subject, simulator } = drive(type);
  expect(await driver.find(subject)).toBeUndefined();
  simulator.failNext(call, "lostReply");
  await expect(driver.create(subject)).rejects.toThrow();

  expect(await driver.find(subject)).toEqual({ id: expect.any(String) });
  expect(await driver.find({ ...subject, mark: "f".repeat(32) })).toBeUndefined();
  await expect(driver.create(subject)).rejects.toMatchObject({ code: "CCE.01409001" });
});
