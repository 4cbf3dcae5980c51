// Only the signer is loaded: the rest of Huawei's SDK prints credentials and writes under the home directory.
import { AKSKSigner } from "@huaweicloud/huaweicloud-sdk-core/auth/AKSKSigner.js";
import { describe, expect, it } from "vitest";
import { readJson } from "../../../simulator/http.ts";
import type { World } from "../../../simulator/index.ts";
import { CLUSTER, present, setUp } from "./setting.ts";

const PROJECT = "0123456789abcdef0123456789abcdef";
const AT = `/api/v3/projects/${PROJECT}/clusters/${CLUSTER}`;
const SERVERS = `/v1/${PROJECT}/cloudservers`;

const list = (nodeList: unknown[]) => ({ kind: "List", apiVersion: "v3", nodeList });

/** A client made of Huawei's own signer and nothing of Muster's. */
function connect(world?: World) {
  const setting = setUp(world);
  const { simulator, now, values } = setting;
  const keys = JSON.parse(present(values.CCE_CREDENTIALS));

  async function call(method: string, path: string, data?: object, options: { query?: object; skew?: number } = {}) {
    const { query = {}, skew = 0 } = options;
    const endpoint = simulator.origin + path;
    const date = new Date(now() + skew * 1000).toISOString().replaceAll(/[-:]|\.\d+/g, "");
    const unsigned = { "content-type": "application/json", "X-Project-Id": PROJECT, "X-Sdk-Date": date };
    const credential = { getAk: () => keys.accessKeyId, getSk: () => keys.secretAccessKey };
    const request = { method, endpoint, data, queryParams: query, headers: unsigned };
    // The signer asks a credential for nothing but its two keys.
    const headers = AKSKSigner.sign(request, credential as Parameters<typeof AKSKSigner.sign>[1]);
    const url = `${endpoint}?${new URLSearchParams({ ...query })}`;
    const reply = await simulator.handle({ method, url, headers, body: data && JSON.stringify(data) });
    return { status: reply.status, body: readJson(reply.body) };
  }

  const workers = `${AT}/nodepools/${simulator.pool(CLUSTER, "workers").id}`;
  const scale = (desiredNodeCount?: number) =>
    call("POST", `${workers}/operation/scale`, { spec: { desiredNodeCount, scaleGroups: ["default"] } });
  return { ...setting, keys, call, workers, scale, uidOf: (id: string) => simulator.instance(id).nodeId };
}

describe("the simulated CCE, called with Huawei's signer", () => {
  it("accepts an awkward query, and refuses a wrong key, a stale date and a wrong route", async () => {
    const { call, keys } = connect();
    const query = { name: "web 01+a/b=c&d%e!'()*~节点😀", Zone: "" };

    expect(await call("GET", `${SERVERS}/detail`, undefined, { query })).toMatchObject({ status: 200 });
    expect(await call("GET", AT, undefined, { skew: -901 })).toMatchObject({ status: 401 });
    expect(await call("GET", `${AT}/nodez`)).toMatchObject({ status: 404, body: { error_code: "APIGW.0101" } });
    expect(await call("GET", `${AT}/nodes/none`)).toMatchObject({ status: 404, body: { errorCode: "CCE.01404001" } });
    expect(await call("GET", `${SERVERS}/none`)).toMatchObject({ status: 404, body: { error: { code: "Ecs.0114" } } });
    keys.secretAccessKey = "wrong";
    expect(await call("GET", AT)).toMatchObject({ status: 401, body: { error_code: "APIGW.0301" } });
  });

  it("lists an accepted server late, and neither removes nor accepts it again while it installs", async () => {
    const { call, workers, machines, wait, uidOf } = connect();
    const [serverID = ""] = machines();
    const accept = () => call("POST", `${workers}/nodes/add`, list([{ serverID }]));

    expect(await accept()).toEqual({ status: 200, body: { jobid: expect.any(String) } });
    const uid = uidOf(serverID);
    expect(await call("GET", `${AT}/nodes/${uid}`)).toMatchObject({ status: 404 });
    wait(3);
    expect((await call("GET", `${AT}/nodes/${uid}`)).body).toMatchObject({
      status: { phase: "Installing", serverId: serverID, lastProbeTime: "2027-03-04 05:06:10.25 +0000 UTC" },
    });
    const refused = { status: 400, body: { errorCode: "CCE.01400001", error_code: "CCE_CM.0004" } };
    expect(await call("PUT", `${AT}/nodes/operation/remove`, { spec: { nodes: [{ uid }] } })).toMatchObject(refused);
    expect(await accept()).toMatchObject(refused);
  });

  it("gives 25 servers unless asked, and counts `offset` in pages", async () => {
    const { call, machines } = connect();
    const ids = machines({ count: 29 });

    expect((await call("GET", `${SERVERS}/detail`)).body).toHaveProperty("servers.length", 25);
    const query = { server_id: [...ids, "unknown"].join(","), limit: "28", offset: "2" };
    expect((await call("GET", `${SERVERS}/detail`, undefined, { query })).body).toMatchObject({
      count: 30,
      servers: [{ id: ids.at(-1) }, { id: "unknown", status: null }],
    });
  });

  it.each(["DeleteNode", "a scale with no count", "an update with no count"])(
    "lets %s destroy a server",
    async (way) => {
      const { call, workers, scale, machines, simulator, wait, uidOf } = connect();
      const [id = ""] = machines({ pool: "workers" });

      if (way === "DeleteNode") await call("DELETE", `${AT}/nodes/${uidOf(id)}`);
      else if (way === "a scale with no count") await scale();
      else await call("PUT", workers, { metadata: { name: "workers" }, spec: {} });

      wait(61);
      expect(simulator.instance(id).exists).toBe(false);
    },
  );

  it("shrinks a pool by its unlocked accepted servers first", async () => {
    const { call, scale, machines, simulator, wait, uidOf } = connect();
    const [locked = "", unlocked = ""] = machines({ pool: "workers", count: 2 });
    await call("POST", `${AT}/nodes/locknodescaledown`, list([uidOf(locked), uidOf(unlocked)]));
    await call("POST", `${AT}/nodes/unlocknodescaledown`, list([uidOf(unlocked)]));
    expect(await scale(3)).toEqual({ status: 202, body: undefined });
    wait(301);

    expect(await scale(3)).toMatchObject({ body: { message: "No scale task needed with desired node count 3" } });
    expect(await scale(0)).toMatchObject({ status: 400 });
    await scale(2);
    wait(61);

    const gone = simulator.state().instances.filter(({ exists }) => !exists);
    expect(gone.map(({ id }) => id)).toEqual([unlocked]);
  });

  it("buys up to an autoscaler's minimum, as far as the stock goes", async () => {
    const pools = [{ name: "workers", supply: { machines: 2 } }];
    const { call, workers, wait } = connect({ clusters: [{ id: CLUSTER, pools }] });
    const autoscaling = { enable: true, minNodeCount: 3, maxNodeCount: 5 };

    await call("PUT", workers, { spec: { ignoreInitialNodeCount: true, autoscaling } });
    wait(301);

    expect((await call("GET", workers)).body).toMatchObject({
      spec: { initialNodeCount: 3, autoscaling },
      status: { phase: "SoldOut", activeNode: 2, conditions: [{ status: "False" }, { type: "ResourceInsufficient" }] },
    });
  });

  it("takes ten writes a minute once told to, and makes the insecure context current", async () => {
    const { call, wait } = connect({ switches: ["cce-write-quota"] });
    const certificate = () => call("POST", `${AT}/clustercert`, { duration: 1 });

    for (let count = 0; count < 10; count++) expect((await certificate()).status).toBe(200);
    expect(await certificate()).toMatchObject({ status: 429, body: { error_code: "APIGW.0308" } });
    wait(60);
    expect(await certificate()).toMatchObject({ body: { "current-context": "external" } });
  });
});
