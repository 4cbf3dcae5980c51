import { describe, expect, it } from "vitest";
import { setUp } from "./set-up.ts";

const status = (Phase: string, Type: string) => ({ Phase, Conditions: [{ Type }] });

describe("a join on VKE", () => {
  it("wipes the disk, shows in lists a little later, and is Running within five minutes", async () => {
    const { simulator, machines, join, row, pass, workers } = setUp();
    const [id] = machines();

    const { Ids } = await join([id], { NodePoolId: workers });
    expect(await row(id)).toBeUndefined();
    pass(2);
    expect(await row(id)).toMatchObject({ Id: Ids[0], MetadataName: "", Status: status("Creating", "Progressing") });
    pass(298);

    const { MetadataName, Status } = await row(id);
    expect(Status).toEqual(status("Running", "Ok"));
    expect(simulator.instance(id)).toMatchObject({ diskWipes: 1, pool: "workers", name: `vke-${Ids[0]}` });
    expect(simulator.instance(id).node).toMatchObject({
      metadata: { name: MetadataName, labels: { "cluster.vke.volcengine.com/machine-name": Ids[0] } },
    });
    expect(simulator.instance(id).node.spec).toEqual({ providerID: `volcengine://${id}` });
  });

  it("registers NotReady and tainted, and is Ready shortly before it is Running", async () => {
    const { simulator, machines, join, pass } = setUp();
    const ids = machines({ count: 20 });
    await join(ids);
    pass(300);

    for (const { node, attachedAt, runningAt, releasedAt } of ids.map((id) => simulator.instance(id))) {
      const history = simulator.kubernetes("vke-demo").history(node.metadata.name);
      const ready = history.find((write) => write.node.status.conditions[0].status === "True");
      const lead = (at: number) => (runningAt - at) / 1000;
      expect(lead(attachedAt)).toSatisfy((seconds) => seconds >= 120 && seconds <= 300);
      expect(lead(history[0].at)).toSatisfy((seconds) => seconds >= 10 && seconds <= 40);
      expect(lead(ready.at)).toSatisfy((seconds) => seconds >= 0 && seconds <= 5);
      expect(ready.node.spec.taints).toContainEqual({
        key: "vke.volcengine.com/node-initializing",
        effect: "NoSchedule",
      });
      expect(releasedAt).toBe(runningAt);
    }
  });

  it("replaces the default pool's labels with those sent, and ignores them in a custom pool", async () => {
    const pools = ["vke-default-nodepool", "workers"].map((name) => ({ name, labels: { pool: "own" }, sync: false }));
    const { simulator, machines, join, row, pass, workers } = setUp({
      world: { clusters: [{ id: "vke-demo", pools }] },
    });
    const [inDefault, inCustom] = machines({ count: 2 });
    const KubernetesConfig = { Labels: [{ Key: "team", Value: "ml" }], Cordon: true };
    await join([inDefault], { KubernetesConfig });
    await join([inCustom], { KubernetesConfig, NodePoolId: workers });
    pass(400);

    const outcome = (id: string) => {
      const { metadata, spec } = simulator.instance(id).node;
      return [metadata.labels.team, metadata.labels.pool, spec.unschedulable];
    };
    expect(outcome(inDefault)).toEqual(["ml", undefined, true]);
    expect(outcome(inCustom)).toEqual([undefined, "own", undefined]);
    expect((await row(inDefault)).Status).toEqual(status("Running", "Unschedulable"));
    expect(simulator.instance(inDefault).releasedAt).toBeNull();
  });

  it.each([
    [{ status: "stopped" }, "OperationDenied.InstanceStatus"],
    [{ vpc: "vpc-other" }, "ClusterVpcMismatch.InstanceId"],
    [{ extraNics: 1 }, "OperationDenied.InstanceEniNumber"],
    [{ project: "other" }, "NodePoolConfigMismatch.InstanceId"],
    [{ inScalingGroup: true }, "AlreadyInScalingGroup.InstanceId"],
    [{ systemDiskGiB: 20 }, "ImageSizeMismatch.SystemVolumeSize"],
    [{ pool: "system" }, "AlreadyInUse.InstanceId"],
  ])("refuses the whole batch for one machine with %o", async (traits, code) => {
    const { simulator, machines, join, workers } = setUp();
    const [good] = machines();
    expect(await join([good, ...machines(traits)], { NodePoolId: workers })).toEqual({ status: 400, code });
    expect(simulator.instance(good)).toMatchObject({ diskWipes: 0, pool: null });
  });

  it("refuses a pool that autoscales, a cluster that is full and one that is busy", async () => {
    const { simulator, machines, join, workers } = setUp();
    const ids = machines();
    const cluster = simulator.model.clusters.get("vke-demo");

    simulator.pool("vke-demo", "workers").autoscaling.enabled = true;
    expect((await join(ids, { NodePoolId: workers })).code).toBe("OperationDenied.NodePoolAutoScalingEnabled");
    cluster.nodeLimit = 1;
    expect((await join(ids)).code).toBe("QuotaExceeded.Node");
    cluster.forced = { phase: "Updating", conditions: ["ClusterVersionUpgrading"] };
    expect(await join(ids)).toEqual({ status: 400, code: "OperationDenied.ClusterStatus" });
  });

  it("answers a repeated token without joining again, even after a removal", async () => {
    const { simulator, machines, join, remove, pass } = setUp();
    const [id] = machines();
    const first = await join([id], { ClientToken: "t" });

    expect(await join([id])).toEqual({ status: 409, code: "AlreadyExists.InstanceId" });
    expect((await join([id], { ClientToken: "t", KeepInstanceName: true })).code).toBe("IdempotentParameterMismatch");
    pass(300);
    await remove(id);
    pass(60);
    expect(await join([id], { ClientToken: "t" })).toEqual(first);
    expect(simulator.instance(id)).toMatchObject({ pool: null, joins: 1 });
  });

  it("formats a whole device given for container storage, and fails late on one that is missing", async () => {
    const { simulator, machines, join, pass } = setUp();
    const ids = [...machines({ dataDisks: [{}] }), ...machines()];
    await join(ids, { AdditionalContainerStorageEnabled: true, ContainerStoragePath: "/dev/vdb" });
    pass(300);
    expect(ids.map((id) => simulator.instance(id))).toMatchObject([
      { phase: "running", dataDiskWipes: 1 },
      { phase: "failed", dataDiskWipes: 0 },
    ]);
  });

  it("makes GPUs allocatable after their delay, or never", async () => {
    const { simulator, machines, join, pass } = setUp();
    const ids = [600, "never"].flatMap((gpuDelaySeconds) => machines({ gpus: 8, gpuDelaySeconds }));
    const gpus = () => ids.map((id) => simulator.instance(id).node.status.allocatable["nvidia.com/gpu"]);
    await join(ids);
    pass(300);
    expect(gpus()).toEqual([undefined, undefined]);
    pass(600);
    expect(gpus()).toEqual(["8", undefined]);
  });
});

describe("a removal on VKE", () => {
  it.each([
    [{}, {}, { exists: false }],
    [{ RetainResources: [] }, {}, { exists: false }],
    [{ retainResources: ["Ecs"] }, {}, { exists: false }],
    [{ RetainResources: ["Ecs"] }, {}, { exists: true, diskWipes: 1 }],
    [{}, { billing: "prepaid" }, { exists: true, diskWipes: 1 }],
    [{}, { deletionProtection: true }, { exists: true }],
  ])("with %o, of a machine with %o, leaves %o", async (fields, traits, outcome) => {
    const { simulator, machines, remove, pass } = setUp();
    const [id] = machines({ pool: "workers", ...traits });
    await remove(id, fields);
    pass(60);
    expect(simulator.instance(id)).toMatchObject({ ...outcome, pool: null, node: null });
    expect(simulator.pool("vke-demo", "workers").desired).toBe(0);
  });

  it("shows in lists only a little later, and cannot be sent twice meanwhile", async () => {
    const { machines, remove, row, pass } = setUp();
    const [id] = machines({ pool: "workers" });
    await remove(id);
    expect((await row(id)).Status.Phase).toBe("Running");
    expect((await remove(id)).code).toBe("OperationDenied.NodeStatus");
    pass(2);
    expect((await row(id)).Status.Phase).toBe("Deleting");
  });

  it("leaves the Node object of a machine whose initialisation failed", async () => {
    const { simulator, machines, join, remove, row, pass } = setUp();
    const [id] = machines({ behaviour: "init-fails" });
    await join([id]);
    pass(300);
    expect((await row(id)).Status).toEqual(status("Failed", "InitializeFailed"));
    await remove(id);
    pass(60);
    expect(simulator.instance(id)).toMatchObject({
      pool: null,
      node: { status: { conditions: [{ status: "Unknown" }] } },
    });
  });

  it("has to wait 40 minutes for a node that is never ready, and until it is mended for a stuck one", async () => {
    const { simulator, machines, join, remove, row, pass } = setUp();
    const [neverReady, stuck] = ["never-ready", "stuck"].flatMap((behaviour) => machines({ behaviour }));
    await join([neverReady, stuck]);
    pass(39 * 60);
    expect((await remove(neverReady)).code).toBe("OperationDenied.NodeStatus");
    pass(60);
    expect((await row(neverReady)).Status).toEqual(status("Failed", "NotReady"));
    expect((await remove(neverReady)).status).toBe(200);
    pass(86_400);
    expect((await remove(stuck)).code).toBe("OperationDenied.NodeStatus");
    simulator.setBehaviour(stuck, "healthy");
    pass(300);
    expect(simulator.instance(stuck)).toMatchObject({ phase: "running", diskWipes: 1 });
  });

  it("fails every time for a cleanup-fails machine, until that is mended", async () => {
    const { simulator, machines, join, remove, row, pass, control, workers } = setUp();
    machines({ pool: "workers" });
    const [id] = machines({ behaviour: "cleanup-fails" });
    await join([id], { NodePoolId: workers });
    pass(300);
    for (const _attempt of [1, 2]) {
      await remove(id);
      pass(60);
      expect((await row(id)).Status).toEqual(status("Failed", "ResourceCleanupFailed"));
    }
    await control("POST", "/sim/behaviour", { id, behaviour: "healthy" });
    await remove(id);
    pass(60);
    expect(simulator.instance(id)).toMatchObject({ exists: true, pool: null });
    expect(simulator.pool("vke-demo", "workers").desired).toBe(1);
  });
});
