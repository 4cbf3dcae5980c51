import { describe, expect, it } from "vitest";
import { cli } from "../support/harness-cli.ts";
import {
  ALL_CLUSTERS,
  addMachine,
  CLUSTERS,
  CONSENT,
  expectInService,
  join,
  rebuildsOf,
  start,
} from "../support/scenario.ts";

const VKE = "vke-demo";

async function joined(cluster: string, count: number) {
  const muster = start();
  const ids = muster.simulator.addInstances({ cluster, count });
  const { targets } = await muster.run(join(cluster, ids));
  const drift = async () => (await muster.ask("GET", `/v1/clusters/${cluster}/drift`)).items;
  return {
    muster,
    ids,
    drift,
    names: targets.map(({ node }) => node?.name ?? ""),
    kubernetes: muster.simulator.kubernetes(cluster),
  };
}

describe("drift", () => {
  it.each(ALL_CLUSTERS)("on %s lists changed settings and orphaned holds, and --fix mends them", async (cluster) => {
    const { muster, ids, names, kubernetes, drift } = await joined(cluster, 4);
    const [relabelled, untainted, held, untouched] = names;
    kubernetes.editNode(relabelled, ({ metadata }) => Object.assign(metadata.labels ?? {}, { team: "web" }));
    kubernetes.editNode(untainted, ({ spec }) => delete spec.taints);
    kubernetes.editNode(held, ({ metadata, spec }) => {
      metadata.annotations = { ...metadata.annotations, "muster/hold": "op-long-gone" };
      spec.unschedulable = true;
    });
    kubernetes.editNode(untouched, ({ metadata }) => Object.assign(metadata.labels ?? {}, { theirs: "yes" }));

    const listed = await cli(muster, `drift ${cluster}`);
    const fixed = await cli(muster, `drift ${cluster} --fix --yes`);

    expect(listed.exitCode).toBe(1);
    expect(listed.stdout).toMatch(
      /lost the label team=ml \(now team=web\)[\s\S]*lost the taint gpu=a10:NoSchedule[\s\S]*held for op-long-gone/,
    );
    expect(listed.stdout).not.toContain(ids[3]);
    expect(fixed.exitCode).toBe(0);
    for (const id of ids) expectInService(muster, id, 1);
    expect(await drift()).toEqual([]);
  });

  it("lists a node that left behind Muster's back, and rejoins it only with consent", async () => {
    const { muster, ids, drift } = await joined(VKE, 2);
    const [cluster] = Object.values(muster.deps.config.clusters).filter(({ id }) => id === VKE);
    const provider = muster.deps.provider(cluster);
    const pool = (await provider.inventory.listPools(VKE)).find(({ name }) => name === "workers");
    await provider.membership.detach({
      cluster,
      pool,
      members: await provider.inventory.listMembers(VKE, ids),
      login: {},
    });
    await muster.wait(120);
    expect((await drift()).map(({ type }) => type)).toEqual(["left", "left"]);

    expect((await muster.run({ kind: "remove", clusterId: VKE, nodes: [ids[1]] })).status).toBe("succeeded");
    expect((await cli(muster, `drift ${VKE} --fix --yes`)).exitCode).toBe(1);
    expect(muster.simulator.instance(ids[0]).pool).toBeNull();
    expect((await cli(muster, `drift ${VKE} --fix --yes --confirm-disk-wipe`)).exitCode).toBe(0);

    expectInService(muster, ids[0], 3);
    expect(muster.simulator.instance(ids[1]).pool).toBeNull();
    expect(await drift()).toEqual([]);
  });

  it.each(CLUSTERS)("on %s forgets a node whose machine was destroyed, once a person removes it", async (cluster) => {
    const { muster, ids, drift } = await joined(cluster, 1);
    muster.simulator.destroyInstance(ids[0]);
    await muster.wait(120);

    const { targets } = await muster.run({ kind: "remove", clusterId: cluster, nodes: ids });

    expect(targets).toMatchObject([{ outcome: "succeeded", warnings: [expect.stringContaining("no longer shows")] }]);
    expect(await drift()).toEqual([]);
  });

  it("leaves out a node that an operation is still holding", async () => {
    const muster = start();
    const id = addMachine(muster, VKE, { behaviour: "stuck" });
    await muster.submit(join(VKE, [id]));
    await muster.until(() => muster.simulator.instance(id).node?.spec.unschedulable === true);

    expect((await muster.ask("GET", `/v1/clusters/${VKE}/drift`)).items).toEqual([]);
  });
});

describe.each(ALL_CLUSTERS)("a node of %s", (cluster) => {
  it("is found by its instance id, its name and its import id, and its export recreates it", async () => {
    const { muster, ids, names } = await joined(cluster, 1);
    const get = (reference: string) =>
      muster.ask("GET", `/v1/clusters/${cluster}/nodes/${encodeURIComponent(reference)}`);

    const node = await get(ids[0]);
    expect(node).toMatchObject({
      nodeName: names[0],
      pool: "workers",
      status: { phase: "Running" },
      kubernetes: { ready: true },
    });
    expect(Date.parse(node.createdTime)).toBeLessThan(muster.clock.now());
    expect([await get(names[0]), await get(node.importId)]).toEqual([node, node]);

    const exported = await cli(muster, `nodes export ${cluster} ${names[0]}`);
    await muster.run({ kind: "remove", clusterId: cluster, nodes: ids, ...CONSENT });
    const wipes = rebuildsOf(muster, ids[0]);
    const rejoined = await cli(muster, "join -f - --yes --confirm-disk-wipe --confirm-data-disk-wipe", exported.stdout);

    expect(rejoined.exitCode).toBe(0);
    expectInService(muster, ids[0], wipes + 1);
  });
});
