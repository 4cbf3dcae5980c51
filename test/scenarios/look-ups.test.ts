import { describe, expect, it } from "vitest";
import { MusterClient } from "../../lib/client/index.ts";
import { start } from "../support/scenario.ts";

/** `ack-other` and `ack-new` are in the account, and not in the config. */
function setUp() {
  const harness = start({
    world: { clusters: ["ack-other", "ack-new"].map((id) => ({ id, cloud: "ack", pools: [{ name: "batch" }] })) },
    config: ({ clusters }) => {
      delete clusters["ack-other"];
      delete clusters["ack-new"];
    },
  });
  const force = (id: string, phase: string) =>
    Object.assign(harness.simulator.model.clusters.get(id), { forced: { phase } });
  force("ack-new", "initial");
  const get = (path: string, token?: string) => harness.call("GET", `/v1/accounts/${path}`, undefined, { token });
  const list = async (path: string, field: string, token?: string) =>
    (await get(path, token)).body.items.map((item) => item[field]);
  return { harness, force, get, list };
}

describe("an account's clusters", () => {
  it("are listed by state", async () => {
    const { force, list } = setUp();
    force("ack-other", "unavailable");
    expect(await list("ack/clusters", "id")).toEqual(["ack-demo", "ack-new", "ack-other"]);
    expect(await list("ack/clusters", "knownAs")).toEqual(["ack-demo", undefined, undefined]);
    expect(await list("ack/clusters?state=running", "id")).toEqual(["ack-demo"]);
    expect(await list("ack/clusters?state=initial", "id")).toEqual(["ack-new"]);
    expect(await list("ack/clusters?state=unavailable", "id")).toEqual(["ack-other"]);
  });

  it.each(["vke", "cce"])("are listed on %s too", async (account) => {
    expect(await setUp().list(`${account}/clusters?state=running`, "id")).toEqual([`${account}-demo`]);
  });

  it("show their pools, though they are not in the config", async () => {
    expect(await setUp().list("ack/clusters/ack-other/pools", "name", "operator")).toEqual([
      "batch",
      "default-nodepool",
    ]);
  });

  it("are hidden from a viewer unless they are in the config, and from a token for other clusters", async () => {
    const { get, list } = setUp();
    expect(await list("ack/clusters", "id", "viewer")).toEqual(["ack-demo"]);
    expect((await get("ack/clusters/ack-other/pools", "viewer")).status).toBe(404);
    expect((await get("ack/clusters", "vke-operator")).status).toBe(404);
    expect((await get("ack/service-cidr", "viewer")).status).toBe(403);
    expect((await get("vke/service-cidr", "vke-operator")).status).toBe(403);
  });
});

describe("Kubernetes versions", () => {
  it.each([
    ["", ["1.33.3", "1.32.10", "1.32.1", "1.31.1", "1.30.1"]],
    ["prefix=1.32", ["1.32.10", "1.32.1"]],
    ["prefix=1.32.1", ["1.32.1"]],
    ["prefix=1.3", []],
    ["prefix=1.32&latest=true", ["1.32.10"]],
    ["profile=Edge&latest=true", ["1.32.10"]],
    ["runtime=docker", []],
    ["runtime=containerd&clusterType=Kubernetes&latest=true", ["1.33.3"]],
  ])("are filtered by %j, newest first", async (query, versions) => {
    const found = await setUp().list(`ack/kubernetes-versions?${query}`, "version");
    expect(found).toEqual(versions.map((version) => `${version}-aliyun.1`));
  });

  it("are refused for a cloud that has no such look-up, a wrong filter and an unknown account", async () => {
    const { get } = setUp();
    expect((await get("vke/kubernetes-versions")).body.code).toBe("unsupported");
    expect((await get("ack/kubernetes-versions?profile=Cloud")).body.detail).toContain("profile");
    expect((await get("akc/kubernetes-versions")).status).toBe(404);
  });
});

describe("a Service CIDR", () => {
  it("is clear of the VPC, of the clusters in it and of the pod range", async () => {
    const { get } = setUp();
    expect((await get("ack/service-cidr?vpcId=vpc-demo")).body).toEqual({
      serviceCidr: "172.21.16.0/20",
      avoids: ["10.0.0.0/8", "172.21.0.0/20", "172.20.0.0/16"],
    });
    const { body } = await get("ack/service-cidr?vpcId=vpc-demo&containerCidr=172.16.0.0/12");
    expect(body.serviceCidr).toBe("192.168.0.0/20");
  });

  it("is refused for a VPC that is not there", async () => {
    const { status, body } = await setUp().get("ack/service-cidr?vpcId=vpc-gone");
    expect([status, body.detail]).toEqual([422, expect.stringContaining("vpc-gone")]);
  });
});

it.each([
  ["Cluster::ClusterId", { ClusterState: "initial" }, ["ack-new"]],
  ["Cluster::ClusterNodePool", { ClusterId: "ack-new" }, [expect.stringMatching(/^np/), expect.stringMatching(/^np/)]],
  ["Cluster::ClusterNodePool", {}, []],
  ["Cluster::KubernetesVersion", { KubernetesVersionPrefix: "1.32", AutoSelectLastest: "true" }, ["1.32.10-aliyun.1"]],
  ["ManagedKubernetesCluster::ServiceCidr", { VpcId: "", ContainerCidr: "172.21.0.0/16" }, ["172.22.0.0/20"]],
  ["ManagedKubernetesCluster::PodCidr", {}, []],
])("the client answers the AssociationProperty %s with %j", async (name, filters, values) => {
  const { harness } = setUp();
  const fetch = (url, init) => harness.settle(harness.api.request(url, init));
  const { accounts } = new MusterClient({ url: "http://127.0.0.1:1", token: harness.simulator.token, fetch });
  const choices = await accounts.choices("ack", { property: `ALIYUN::CS::${name}`, filters });
  expect(choices.map(({ value }) => value)).toEqual(values);
});
