import { describe, expect, it } from "vitest";
import type { MachineInput } from "../../../simulator/index.ts";
import { CLUSTER, present, setUp } from "./setting.ts";

async function verdictOn(spec: Partial<MachineInput>, poolName = "workers") {
  const { cloud, candidate, machines } = setUp();
  return cloud.checkMachine(await candidate(poolName), present((await cloud.getMachines(machines(spec)))[0]));
}

describe("what CCE asks of a join", () => {
  it.each<[Partial<MachineInput>, string]>([
    [{ instanceType: "s6.medium.4" }, "has 1 vCPUs"],
    [{ instanceType: "s6.large.1" }, "2048 MiB"],
    [{ extraNics: 1 }, "2 network interfaces"],
    [{ dataDisks: [] }, "no data disk"],
    [{ billing: "prepaid" }, "is prepaid, and workers is pay-as-you-go"],
    [{ tags: { "CCE-Dynamic-Provisioning-Node": "old" } }, "carries the tag"],
  ])("refuses %j", async (spec, words) => {
    expect((await verdictOn(spec)).refusal?.message).toContain(words);
  });

  it("takes any billing in the default pool, and local disks for data disks", async () => {
    const spec = { billing: "prepaid", instanceType: "i3.2xlarge.8", dataDisks: [] } satisfies Partial<MachineInput>;

    expect(await verdictOn(spec, "DefaultPool")).toEqual({ warnings: [] });
  });

  it("only warns of another flavor or zone", async () => {
    const verdict = await verdictOn({ instanceType: "c7.large.2", zone: "elsewhere" });

    expect(verdict).toEqual({ warnings: [expect.stringContaining("flavor"), expect.stringContaining("zone")] });
  });

  it("does not hold its node tag against a machine that is being moved", async () => {
    const { cloud, candidate, machines } = setUp();
    const ids = machines({ pool: "system" });
    const [machine] = await cloud.getMachines(ids);
    const [member] = await cloud.listMembers(CLUSTER, ids);

    expect(cloud.checkMachine(await candidate("workers"), present(machine), member)).toEqual({ warnings: [] });
  });

  it("needs a key pair and a system for the default pool alone", async () => {
    const { cloud, candidate, cluster } = setUp();
    const refusal = async (pool: string, changes: object, fields?: object) =>
      cloud.checkPool({ ...(await candidate(pool, fields)), cluster: { ...cluster, ...changes } }).refusal?.code;

    expect(await refusal("DefaultPool", { login: { passwordSecret: "PASSWORD" } })).toBe("login-required");
    expect(await refusal("DefaultPool", { login: {} }, { keyPair: "mine" })).toBeUndefined();
    expect(await refusal("DefaultPool", { os: undefined })).toBe("os-required");
    expect(await refusal("workers", { login: {}, os: undefined })).toBeUndefined();
  });

  it("refuses a pool whose autoscaler could delete the machine", async () => {
    const pools = [{ name: "elastic", autoscaling: { enabled: true } }];
    const { cloud, candidate } = setUp({ clusters: [{ id: CLUSTER, pools }] });

    expect(cloud.checkPool(await candidate("elastic")).refusal?.code).toBe("pool-autoscaled");
  });
});
