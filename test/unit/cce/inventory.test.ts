import { describe, expect, it } from "vitest";
import { parseKubeconfig } from "../../../lib/adapters/kubernetes/kubeconfig.ts";
import type { KubeNode } from "../../../lib/core/ports/kubernetes.ts";
import { CLUSTER, present, setUp } from "./setting.ts";

describe("reading CCE and ECS", () => {
  it("follows every page of nodes and of servers", async () => {
    const { cloud, machines } = setUp();
    const ids = machines({ pool: "workers", count: 2001 });

    expect(await cloud.listMembers(CLUSTER, ids)).toHaveLength(2001);
    expect(await cloud.findMachines("vpc-demo", { muster: "eligible" })).toHaveLength(2001);
    expect(await cloud.getMachines(ids.slice(0, 101))).toHaveLength(101);
  });

  it("leaves out unknown servers, and those of other networks", async () => {
    const { cloud, machines } = setUp();
    const [id = ""] = machines({ tags: { query: "a=b" }, billing: "prepaid" });
    machines({ tags: { query: "a=b" }, vpc: "vpc-other" });

    const expected = [{ id, billing: "prepaid", isRunning: true, tags: { query: "a=b" } }];
    expect(await cloud.getMachines([id, "unknown"])).toMatchObject(expected);
    expect(await cloud.findMachines("vpc-demo", { query: "a=b" })).toMatchObject(expected);
  });

  it("finds a machine in another cluster of the same network", async () => {
    const { cloud, machines } = setUp({ clusters: [{ id: "other", cloud: "cce", pools: [{ name: "gpu" }] }] });
    const found = await cloud.getMachines([...machines({ cluster: "other", pool: "gpu" }), ...machines()]);

    const memberships = await cloud.findMemberships(present(await cloud.getCluster(CLUSTER)), found);

    expect(memberships).toMatchObject([{ instanceId: found[0]?.id, clusterId: "other" }]);
  });

  it("offers a default pool even where CCE lists none", async () => {
    const { cloud } = setUp({ clusters: [{ id: "bare", cloud: "cce", defaultPool: false }] });

    expect(await cloud.listPools("bare")).toMatchObject([{ id: "DefaultPool", isDefault: true, health: "ready" }]);
  });

  it.each([
    ["Abnormal", "Unknown", true],
    ["Upgrading", "Updating", false],
    ["Deleting", "Deleting", false],
    ["Running", "Unknown", false],
  ])("reads the node phase %s as %s", async (cloudState, phase, canDetach) => {
    const { cloud, machines, simulator } = setUp();
    const [id = ""] = machines({ pool: "workers" });
    simulator.forcePhase(id, { phase: cloudState });

    expect(await cloud.listMembers(CLUSTER, [id])).toMatchObject([{ phase, cloudState, canDetach }]);
  });

  it("selects a Node by its server's name where the pool names Nodes that way", async () => {
    const { cloud, canned } = setUp();
    const status = { phase: "Active", serverId: "s-1", privateIP: "10.0.0.9" };
    const item = { metadata: { uid: "n-1", name: "web" }, spec: { hostnameConfig: { type: "cceNodeName" } }, status };
    canned.push({ status: 200, body: { items: [item] } });

    const member = present((await cloud.listMembers(CLUSTER))[0]);

    const namesake = { name: "web", internalIps: ["10.0.0.8"] } as KubeNode;
    expect(cloud.nodeLabelValue(member)).toBe("web");
    expect(cloud.isNodeOf(namesake, member)).toBe(false);
    expect(cloud.isNodeOf({ ...namesake, internalIps: ["10.0.0.9"] }, member)).toBe(true);
  });

  it("keeps only the kubeconfig context that verifies TLS", async () => {
    const { cloud, cluster, now } = setUp();

    const { text, expiresAt } = await cloud.getKubeconfig(cluster);

    expect(text).not.toContain("insecure");
    expect(JSON.parse(text)["current-context"]).toBe("externalTLSVerify");
    expect(parseKubeconfig(text).tls.ca).toContain("BEGIN CERTIFICATE");
    expect(expiresAt - now()).toBe(86_400_000);
  });

  it("says what to do about a cluster with no public address", async () => {
    const { cloud, cluster } = setUp({ clusters: [{ id: "closed", cloud: "cce", publicAccess: false }] });
    const closed = { ...cluster, id: "closed" };

    await expect(cloud.getKubeconfig(closed)).rejects.toThrow("set kubernetes.endpoint to private");
    const { text } = await cloud.getKubeconfig({ ...closed, kubernetes: { endpoint: "private" } });
    expect(JSON.parse(text)["current-context"]).toBe("internal");
  });
});
