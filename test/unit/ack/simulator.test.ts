import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { afterAll, beforeEach, describe, expect, it, vi } from "vitest";
import { createSimulator, type Simulator, type SimulatorRequest } from "../../../simulator/index.ts";
import { serveOnLoopback } from "../../support/loopback.ts";
import { KEYS } from "./set-up.ts";

// Every call here is made by Alibaba Cloud's own SDK, over a loopback socket.
const require = createRequire(import.meta.url);
const Ack = require("@alicloud/cs20151215");
const { $OpenApiUtil } = require("@alicloud/openapi-core");

let simulator: Simulator;
let lastRequest: SimulatorRequest;
let workers: string;
let sdk: ReturnType<typeof connect>;

const server = await serveOnLoopback(async (request, response) => {
  const { method, headers } = request;
  lastRequest = { method, url: `http://${headers.host}${request.url}`, headers, body: await text(request) };
  const reply = await simulator.handle(lastRequest);
  response.writeHead(reply.status, reply.headers).end(reply.body);
});

function connect(keys = {}) {
  const endpoint = `127.0.0.1:${server.port}`;
  const { accessKeyId, secretAccessKey: accessKeySecret } = KEYS;
  return new Ack.default(
    new $OpenApiUtil.Config({ accessKeyId, accessKeySecret, endpoint, protocol: "http", ...keys }),
  );
}

afterAll(() => {
  vi.useRealTimers();
  return server.close();
});
beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"] });
  simulator = createSimulator({ now: () => Date.now() });
  workers = simulator.pool("ack-demo", "workers").id;
  sdk = connect();
});

const pass = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);
const machines = (traits = {}) => simulator.addInstances({ cluster: "ack-demo", ...traits });
const bought = () => simulator.state().instances.filter((each) => each.bought && each.pool === "workers");

/** Calls an operation with its request model, and gives the reply's body. */
async function call(action: string, ids: string[], fields?: object) {
  const request = fields ? [new Ack[`${action}Request`](fields)] : [];
  return (await sdk[action[0].toLowerCase() + action.slice(1)](...ids, ...request)).body;
}
const attach = (instances: string[], fields = {}) =>
  call("AttachInstancesToNodePool", ["ack-demo", workers], { instances, ...fields });
const remove = (instanceIds: string[], fields = {}) =>
  call("RemoveNodePoolNodes", ["ack-demo", workers], { instanceIds, ...fields });
const modify = (fields: object) => call("ModifyClusterNodePool", ["ack-demo", workers], fields);
const scale = (desiredSize: number) =>
  modify({ scalingGroup: new Ack.ModifyClusterNodePoolRequestScalingGroup({ desiredSize }) });
const autoscale = (fields: object) => modify({ autoScaling: new Ack.ModifyClusterNodePoolRequestAutoScaling(fields) });
const pool = () => call("DescribeClusterNodePoolDetail", ["ack-demo", workers]);
const task = ({ taskId }) => call("DescribeTaskInfo", [taskId]);
const rows = async (fields = {}) =>
  (await call("DescribeClusterNodes", ["ack-demo"], { nodepoolId: workers, ...fields })).nodes ?? [];

const describeInstances = (query: object) => ecs("DescribeInstances", query);
const ecs = (action: string, query: object) => rpc("2014-05-26", action, query);
const vpc = (action: string, query: object) => rpc("2016-04-28", action, query);

async function rpc(version: string, action: string, query: object) {
  const wire = { action, version, style: "RPC", method: "POST", pathname: "/" };
  const params = new $OpenApiUtil.Params({
    ...wire,
    protocol: "HTTP",
    authType: "AK",
    reqBodyType: "formData",
    bodyType: "json",
  });
  const request = new $OpenApiUtil.OpenApiRequest({ query: { RegionId: "cn-hangzhou", ...query } });
  return (await sdk.callApi(params, request, {})).body;
}

describe("the front door", () => {
  it("takes the SDK's signature over awkward text, and with temporary keys", async () => {
    simulator.addKeys("ack", { ...KEYS, accessKeyId: "STS.1", sessionToken: "a+b/=", expiresAt: Date.now() + 60_000 });
    sdk = connect({ accessKeyId: "STS.1", securityToken: "a+b/=" });
    const list = (name: string) => call("DescribeClustersV1", [], { name });
    expect((await list("a b+c*d~!'(集群)")).pageInfo.totalCount).toBe(0);
    expect((await list("ack")).clusters).toMatchObject([{ clusterId: "ack-demo", state: "running", size: 1 }]);
    pass(60);
    await expect(list("ack")).rejects.toMatchObject({ code: "InvalidSecurityToken.Expired" });
  });

  it.each([
    [{ accessKeyId: "other" }, 404, "InvalidAccessKeyId.NotFound"],
    [{ accessKeySecret: "other" }, 400, "SignatureDoesNotMatch"],
  ])("refuses the keys %o", async (keys, statusCode, code) => {
    sdk = connect(keys);
    await expect(pool()).rejects.toMatchObject({ statusCode, code });
  });

  it("refuses a request that is replayed, altered or old", async () => {
    await attach(machines());
    const codeFor = async (change = {}) =>
      JSON.parse((await simulator.handle({ ...lastRequest, ...change })).body).Code;
    expect(await codeFor()).toBe("SignatureNonceUsed");
    expect(await codeFor({ body: "{}" })).toBe("SignatureDoesNotMatch");
    pass(16 * 60);
    expect(await codeFor()).toBe("InvalidTimeStamp.Expired");
  });

  it("throttles with HTTP 400, and refuses a misspelt key", async () => {
    simulator.failNext("DescribeInstances", "throttle");
    await expect(describeInstances({})).rejects.toMatchObject({ statusCode: 400, code: "Throttling.User" });
    await expect(describeInstances({ InstanceIDs: "[]" })).rejects.toMatchObject({ code: "InvalidParameter" });
  });

  it("serves ten to a page unless asked for more", async () => {
    machines({ count: 12, pool: "workers" });
    expect(await rows()).toHaveLength(10);
    expect(await rows({ pageNumber: "2" })).toHaveLength(2);
    const { NextToken, Instances } = await describeInstances({ "Tag.1.Key": "muster" });
    expect(Instances.Instance).toHaveLength(10);
    expect(await describeInstances({ "Tag.1.Key": "muster", NextToken })).toMatchObject({
      NextToken: "",
      TotalCount: 12,
    });
  });
});

describe("attaching", () => {
  it("raises the size, shows late in the lists, and keeps the pool busy until its task ends", async () => {
    const [first, second] = machines({ count: 2, dataDisks: [{}] });
    const receipt = await attach([first], { formatDisk: true });
    expect(await rows()).toEqual([]);
    expect(await pool()).toMatchObject({ status: { state: "active" }, scalingGroup: { desiredSize: 1 } });
    await expect(attach([second])).rejects.toMatchObject({ code: "InvalidNodePoolStatus.Forbidden" });
    pass(10);
    expect((await call("DescribeClusterTasks", ["ack-demo"], {})).tasks).toMatchObject([{ state: "running" }]);
    expect(await rows()).toMatchObject([{ state: "initial", instanceStatus: "Stopped" }]);
    pass(300);
    expect(await task(receipt)).toMatchObject({ state: "success", taskResult: [{ data: first, status: "success" }] });
    expect(await rows()).toMatchObject([{ state: "running", nodeStatus: "Ready", source: "ess_attach" }]);
    expect(simulator.instance(first)).toMatchObject({ diskWipes: 1, dataDiskWipes: 1 });
  });

  it.each([
    ["member", ["failed"], 1],
    ["nothing", [], 0],
  ])("leaves %s after a failure, and wipes again when repeated", async (failedJoinLeaves, states, desiredSize) => {
    const ids = machines({ behaviour: "init-fails", failedJoinLeaves });
    const receipt = await attach(ids);
    pass(310);
    expect(await task(receipt)).toMatchObject({ state: "fail", taskResult: [{ status: "failed" }] });
    expect((await rows()).map(({ state }) => state)).toEqual(states);
    expect((await pool()).scalingGroup.desiredSize).toBe(desiredSize);
    await attach(ids);
    expect(simulator.instance(ids[0]).diskWipes).toBe(2);
  });

  it("buys a machine when a failure leaves the size raised", async () => {
    await attach(machines({ behaviour: "init-fails", failedJoinLeaves: "raised-size" }));
    pass(400);
    expect(bought()).toHaveLength(1);
  });

  it("gives up on a node that never comes up", async () => {
    const receipt = await attach(machines({ behaviour: "stuck" }));
    pass(1210);
    expect(await task(receipt)).toMatchObject({
      state: "fail",
      error: { message: expect.stringContaining("Timed out") },
    });
  });

  it("refuses an unfit machine at once with its whole batch, or else in the task", async () => {
    const ids = [...machines(), ...machines({ vpc: "vpc-far" })];
    const wipes = () => ids.map((id) => simulator.instance(id).diskWipes);
    await expect(attach(ids)).rejects.toThrow("another VPC");
    expect(wipes()).toEqual([0, 0]);
    simulator.pool("ack-demo", "workers").cluster.refusesInTask = true;
    const receipt = await attach(ids);
    pass(310);
    expect((await task(receipt)).taskResult).toMatchObject([{ status: "success" }, { status: "failed" }]);
    expect(wipes()).toEqual([1, 0]);
  });
});

describe("removing", () => {
  it.each([
    [{ releaseNode: false }, "postpaid", true],
    [{ releaseNode: true }, "postpaid", false],
    [{}, "postpaid", false],
    [{ releaseNode: true }, "prepaid", true],
  ])("with %o leaves a %s machine in existence: %s", async (fields, billing, exists) => {
    const ids = machines({ pool: "workers", billing });
    await remove(ids, fields);
    pass(70);
    expect(simulator.instance(ids[0])).toMatchObject({ exists, pool: null, diskWipes: 0 });
    expect((await pool()).scalingGroup.desiredSize).toBe(0);
  });

  it("fails its task when the clean-up fails", async () => {
    const receipt = await remove(machines({ pool: "workers", behaviour: "cleanup-fails" }), { releaseNode: false });
    pass(70);
    expect((await task(receipt)).state).toBe("fail");
    expect(await rows()).toMatchObject([{ state: "failed" }]);
  });
});

describe("scaling", () => {
  it("buys machines, and destroys an attached one first when the size is lowered", async () => {
    const [own] = machines({ pool: "workers" });
    await scale(3);
    pass(310);
    expect(await rows({ state: "running" })).toHaveLength(3);
    await scale(2);
    pass(70);
    expect(simulator.instance(own).exists).toBe(false);
    expect(bought()).toHaveLength(2);
  });

  it("fails on a stock-out, and buys the rest once there is stock", async () => {
    const supply = { machines: 1, limit: "stock" };
    simulator.pool("ack-demo", "workers").supply = supply;
    const receipt = await scale(3);
    pass(600);
    expect((await task(receipt)).error.message).toContain("NoStock");
    expect(bought()).toHaveLength(1);
    supply.machines = 10;
    pass(120);
    expect(bought()).toHaveLength(3);
  });

  it("holds an autoscaled pool at its minimum, and refuses it a size or a machine", async () => {
    await autoscale({ enable: true, minInstances: 2, maxInstances: 5 });
    pass(310);
    expect(bought()).toHaveLength(2);
    await expect(scale(4)).rejects.toMatchObject({ code: "InvalidParameter" });
    await expect(attach(machines())).rejects.toThrow("auto scaling");
  });

  it("does not turn auto scaling on over attached machines", async () => {
    machines({ pool: "workers" });
    await expect(autoscale({ enable: true })).rejects.toThrow("attached nodes");
  });
});

describe("making and deleting", () => {
  const order = {
    name: "shop",
    regionId: "cn-hangzhou",
    clusterType: "ManagedKubernetes",
    vpcid: "vpc-demo",
    vswitchIds: ["subnet-demo"],
    containerCidr: "172.24.0.0/16",
    serviceCidr: "172.25.0.0/20",
    addons: [{ name: "flannel" }],
  };
  const create = (fields = {}) => call("CreateCluster", [], { ...order, ...fields });
  const detail = (id: string) => call("DescribeClusterDetail", [id]);

  it("makes a cluster that is listed late, has the API's defaults, and takes no pool until it runs", async () => {
    const { clusterId, taskId } = await create();
    const scalingGroup = {
      instanceTypes: ["a"],
      vswitchIds: ["subnet-demo"],
      instanceChargeType: "PostPaid",
      keyPair: "demo",
    };
    const addPool = (desiredSize: number) =>
      call("CreateClusterNodePool", [clusterId], {
        nodepoolInfo: { name: "web" },
        scalingGroup: { ...scalingGroup, desiredSize },
      });
    expect((await call("DescribeClustersV1", [], { name: "shop" })).clusters ?? []).toEqual([]);
    expect(await detail(clusterId)).toMatchObject({ state: "initial", clusterSpec: "ack.standard", proxyMode: "ipvs" });
    await expect(addPool(1)).rejects.toMatchObject({ code: "ErrorClusterState" });
    pass(300);
    expect((await task({ taskId })).state).toBe("success");
    await expect(addPool(11)).rejects.toMatchObject({ code: "SimulatedNodeQuota" });
    await addPool(1);
    pass(300);
    expect(simulator.state().instances.find(({ cluster }) => cluster === clusterId)).toMatchObject({
      phase: "running",
    });
  });

  it.each([
    [{ name: "ack-demo" }, "ClusterNameAlreadyExist"],
    [{ kubernetesVersion: "1.32" }, "InvalidParameter"],
    [{ serviceCidr: "10.1.0.0/20" }, "InvalidParameter"],
    [{ serviceCidr: undefined }, "MissingParameter"],
    [{ numOfNodes: 3 }, "InvalidParameter"],
    [{ vpcid: "vpc-gone" }, "InvalidVpcId.NotFound"],
  ])("refuses a cluster with %j", async (fields, code) => {
    await expect(create(fields)).rejects.toMatchObject({ code });
  });

  it("changes a cluster, and deletes it only once its protection is off", async () => {
    const { clusterId } = await create({ deletionProtection: true, kubernetesVersion: "1.31.1-aliyun.1" });
    pass(300);
    await expect(call("DeleteCluster", [clusterId], {})).rejects.toMatchObject({ code: "SimulatedDeletionProtection" });
    const target = { regionId: "cn-hangzhou", resourceType: "CLUSTER", resourceIds: [clusterId] };
    await call("TagResources", [], { ...target, tags: ["a", "b"].map((key) => ({ key, value: "1" })) });
    await call("UntagResources", [], { ...target, tagKeys: ["a"] });
    await call("InstallClusterAddons", [clusterId], { body: [{ name: "logtail-ds", version: "v1" }] });
    pass(30);
    expect((await call("GetClusterAddonInstance", [clusterId, "logtail-ds"])).state).toBe("active");
    const filters = { region: "cn-hangzhou", clusterType: "ManagedKubernetes", queryUpgradableVersion: true };
    const [{ upgradableVersions }] = await call("DescribeKubernetesVersionMetadata", [], {
      ...filters,
      kubernetesVersion: "1.31.1-aliyun.1",
    });
    await call("UpgradeCluster", [clusterId], { nextVersion: upgradableVersions[0], masterOnly: true });
    pass(310);
    await call("ModifyCluster", [clusterId], { deletionProtection: false });
    pass(30);
    expect(await detail(clusterId)).toMatchObject({ currentVersion: "1.32.1-aliyun.1", tags: [{}, { key: "b" }] });
    await call("DeleteCluster", [clusterId], { deleteOptions: [{ resourceType: "SLB", deleteMode: "retain" }] });
    pass(300);
    await expect(detail(clusterId)).rejects.toMatchObject({ code: "ErrorClusterNotFound" });
  });

  it.each([
    ["a cluster", () => call("DeleteCluster", ["ack-demo"], { retainAllResources: true })],
    ["a pool by force", () => call("DeleteClusterNodepool", ["ack-demo", workers], { force: true })],
  ])("destroys attached machines with %s, unless they are prepaid", async (_what, destroy) => {
    const ids = ["postpaid", "prepaid"].flatMap((billing) => machines({ pool: "workers", billing }));
    await expect(call("DeleteClusterNodepool", ["ack-demo", workers], { force: false })).rejects.toThrow("instances");
    await destroy();
    pass(300);
    expect(ids.map((id) => simulator.instance(id).exists)).toEqual([false, true]);
  });

  it("answers a client token again, takes one vSwitch at a time, and keeps a VPC that is in use", async () => {
    const { VpcId } = await vpc("CreateVpc", { ClientToken: "t" });
    expect(await vpc("CreateVpc", { ClientToken: "t" })).toMatchObject({ VpcId });
    await expect(vpc("CreateVpc", { ClientToken: "t", VpcName: "x" })).rejects.toThrow("IdempotentParameterMismatch");
    pass(10);
    expect((await vpc("DescribeVpcs", { VpcId })).Vpcs.Vpc).toMatchObject([{ CidrBlock: "172.16.0.0/12" }]);
    const addSwitch = (CidrBlock: string) => vpc("CreateVSwitch", { VpcId, ZoneId: "cn-hangzhou-h", CidrBlock });
    await addSwitch("172.16.0.0/24");
    await expect(addSwitch("172.16.1.0/24")).rejects.toMatchObject({ code: "IncorrectVSwitchStatus" });
    await expect(vpc("DeleteVpc", { VpcId })).rejects.toMatchObject({ code: "DependencyViolation.VSwitch" });
    await expect(vpc("DeleteVSwitch", { VSwitchId: "subnet-demo" })).rejects.toThrow("DependencyViolation");
  });
});
