import { once } from "node:events";
import { get } from "node:https";
import { buildRequestConfigFromMetaPath, Client, Command } from "@volcengine/sdk-core";
import { afterEach, describe, expect, it, vi } from "vitest";
import { parse } from "yaml";
import { type Listening, listen } from "../../../simulator/index.ts";

let running: Listening;
afterEach(() => running.close());

async function start(keys = {}) {
  running = await listen({ port: 0, speed: 1000 });
  const client = new Client({
    host: new URL(running.url).host,
    protocol: "http",
    region: "ap-southeast-1",
    autoRetry: false,
    ...JSON.parse(running.simulator.secrets().VKE_CREDENTIALS),
    ...keys,
  });
  async function send(metaPath: string, input: object) {
    const command = new Command(input);
    command.requestConfig = buildRequestConfigFromMetaPath(metaPath);
    return (await client.send(command)).Result;
  }
  return {
    ...running,
    vke: (action: string, input = {}) => send(`/${action}/2022-05-12/vke/post/application_json/`, input),
    ecs: (action: string, input = {}) => send(`/${action}/2020-04-01/ecs/get//`, input),
  };
}

async function listNodesStatus(kubeconfig: string, overrides = {}) {
  const { clusters, users } = parse(kubeconfig);
  const { token, "client-certificate-data": cert, "client-key-data": key } = users[0].user;
  const request = get(`${clusters[0].cluster.server}/api/v1/nodes`, {
    ca: atob(clusters[0].cluster["certificate-authority-data"]),
    ...(token ? { headers: { authorization: `Bearer ${token}` } } : { cert: atob(cert), key: atob(key) }),
    ...overrides,
  });
  const [response] = await once(request, "response");
  return response.resume().statusCode;
}

describe("the simulator on sockets", () => {
  it("lets the vendor's SDK find a machine, join it and take it out again", async () => {
    const { simulator, vke, ecs } = await start();
    const [id] = simulator.addInstances({ cluster: "vke-demo", name: "a b+c*(团队)" });

    const { Instances } = await ecs("DescribeInstances", { InstanceIds: [id], InstanceName: "b+c*(团" });
    expect(Instances).toMatchObject([{ InstanceId: id, Status: "RUNNING" }]);
    const { Ids } = await vke("CreateNodes", { ClusterId: "vke-demo", InstanceIds: [id] });
    const listed = async () => (await vke("ListNodes", { Filter: { Ids } })).Items;
    await vi.waitFor(async () => expect(await listed()).toMatchObject([{ Status: { Phase: "Running" } }]), 20_000);
    await vke("DeleteNodes", { ClusterId: "vke-demo", Ids, RetainResources: ["Ecs"] });
    await vi.waitFor(async () => expect(await listed()).toEqual([]), 20_000);

    expect(simulator.instance(id)).toMatchObject({ exists: true, diskWipes: 2, pool: null, node: null });
  });

  it("refuses the vendor's SDK when its secret is wrong", async () => {
    const { vke } = await start({ secretAccessKey: "another" });
    await expect(vke("ListClusters")).rejects.toThrow(/HTTP 401/);
  });

  it("loses a reply by breaking the connection, after the call has taken effect", async () => {
    const { simulator, vke } = await start();
    const [id] = simulator.addInstances({ cluster: "vke-demo" });
    simulator.failNext("CreateNodes", "lostReply");

    await expect(vke("CreateNodes", { ClusterId: "vke-demo", InstanceIds: [id] })).rejects.toThrow(/hang up/);
    expect(simulator.instance(id).diskWipes).toBe(1);
  });

  it("serves Kubernetes over TLS that only the kubeconfig's authority vouches for", async () => {
    const kubernetes = (await start()).simulator.kubernetes("vke-demo");
    const withCertificate = kubernetes.kubeconfig({ kind: "certificate" });

    expect(await listNodesStatus(kubernetes.kubeconfig())).toBe(200);
    expect(await listNodesStatus(withCertificate)).toBe(200);
    expect(await listNodesStatus(withCertificate)).toBe(200);
    expect(await listNodesStatus(withCertificate, { cert: undefined, key: undefined })).toBe(403);
    await expect(listNodesStatus(withCertificate, { ca: undefined })).rejects.toThrow(/certificate/);
    kubernetes.revokeCredentials();
    expect(await listNodesStatus(withCertificate)).toBe(401);
  });

  it("takes /sim calls as curl sends them, and refuses a huge body", async () => {
    const { url } = await start();
    const post = (body: string) => fetch(`${url}/sim/instances`, { method: "POST", body });

    expect((await (await post('{"cluster":"vke-demo","count":2}')).json()).ids).toHaveLength(2);
    expect((await post(" ".repeat(2 ** 20 + 1))).status).toBe(413);
  });

  it("says so when the port is taken", async () => {
    const { url } = await start();
    await expect(listen({ port: Number(new URL(url).port) })).rejects.toThrow(/EADDRINUSE/);
  });
});
