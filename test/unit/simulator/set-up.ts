import { createHash, createHmac } from "node:crypto";
import { parse } from "yaml";
import { createSimulator, type SimulatorOptions } from "../../../simulator/index.ts";

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

/** A simulator on a hand-turned clock, with bare clients for VKE, ECS and Kubernetes. */
export function setUp(options: Partial<SimulatorOptions> = {}) {
  let now = Date.parse("2026-03-04T05:06:07Z");
  const simulator = createSimulator({ now: () => now, ...options });
  const keys = JSON.parse(simulator.secrets().VKE_CREDENTIALS);

  async function send(request) {
    const reply = await simulator.handle(request);
    return { ...reply, json: JSON.parse(reply.body) };
  }

  async function signed(service: string, method: string, parameters: Record<string, string>, body = "") {
    const query = Object.keys(parameters)
      .sort()
      .map((name) => `${name}=${encodeURIComponent(parameters[name])}`)
      .join("&");
    const date = new Date(now).toISOString().replace(/[-:]|\.\d+/g, "");
    const scope = `${date.slice(0, 8)}/ap-southeast-1/${service}/request`;
    const canonical = `${method}\n/\n${query}\nx-date:${date}\n\nx-date\n${sha256(body)}`;
    const signature = [...scope.split("/"), `HMAC-SHA256\n${date}\n${scope}\n${sha256(canonical)}`]
      .reduce((key, text) => createHmac("sha256", key).update(text).digest(), keys.secretAccessKey)
      .toString("hex");
    const authorization = `HMAC-SHA256 Credential=${keys.accessKeyId}/${scope}, SignedHeaders=x-date, Signature=${signature}`;
    const headers = { "x-date": date, "content-type": "application/json", authorization };
    const { status, json } = await send({ method, url: `${simulator.origin}/?${query}`, headers, body });
    return { status, code: json.ResponseMetadata.Error?.Code, ...json.Result };
  }

  function kubernetesClient(kubeconfig = simulator.kubernetes("vke-demo").kubeconfig()) {
    const { clusters, users } = parse(kubeconfig);
    const { token, "client-certificate-data": cert } = users[0].user;
    return (method: string, path: string, body?: unknown, type?: string) =>
      send({
        method,
        url: clusters[0].cluster.server + path,
        headers: {
          "content-type": type ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json"),
          ...(token && { authorization: `Bearer ${token}` }),
        },
        body: JSON.stringify(body),
        tls: { ca: atob(clusters[0].cluster["certificate-authority-data"]), cert: cert && atob(cert) },
      });
  }

  const vke = (Action: string, body: object = {}) =>
    signed("vke", "POST", { Action, Version: "2022-05-12" }, JSON.stringify(body));

  return {
    simulator,
    vke,
    kubernetesClient,
    ecs: (Action: string, query = {}) => signed("ecs", "GET", { Action, Version: "2020-04-01", ...query }),
    control: (method: string, path: string, body?: unknown) =>
      send({ method, url: simulator.origin + path, headers: {}, body: JSON.stringify(body) }),
    machines: (traits = {}) => simulator.addInstances({ cluster: "vke-demo", ...traits }),
    join: (InstanceIds: string[], fields = {}) => vke("CreateNodes", { ClusterId: "vke-demo", InstanceIds, ...fields }),
    remove: (id: string, fields: object = { RetainResources: ["Ecs"] }) =>
      vke("DeleteNodes", { ClusterId: "vke-demo", Ids: [simulator.instance(id).nodeId], ...fields }),
    row: async (id: string) => (await vke("ListNodes", { Filter: { InstanceIds: [id] } })).Items[0],
    workers: simulator.pool("vke-demo", "workers").id,
    now: () => now,
    pass: (seconds: number) => {
      now += seconds * 1000;
    },
  };
}
