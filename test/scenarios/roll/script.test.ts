import { describe, expect, it } from "vitest";
import { cli } from "../../support/harness-cli.ts";
import { errorCodes, KUBEADM, outcomes } from "../../support/scenario.ts";
import { editNode, nodeName, reboots, roll, serves, setUp } from "./set-up.ts";

const patch = (text: string, more: object = {}) => roll(KUBEADM, { action: "script", script: btoa(text), ...more });

it.each([
  [undefined, [0, 0]],
  ["if-required", [0, 1]],
  ["always", [1, 1]],
])("a script with reboot %s runs once on each host, and reboots %j", async (reboot, expected) => {
  const { muster, ids } = setUp(2, KUBEADM);
  muster.simulator.hosts.get(ids[1]).settings.rebootRequired = true;

  const operation = await muster.run(patch("PASSWORD=hunter2\necho patched", { reboot }));

  expect([operation.status, reboots(muster, ids)]).toEqual(["succeeded", expected]);
  expect(operation.targets.map(({ output }) => output)).toEqual(["patched", "patched"]);
  expect(operation.targets[1].warnings).toEqual(reboot ? undefined : ["The host asks for a reboot."]);
  expect(ids.map((id) => muster.simulator.hosts.get(id).scripts.length)).toEqual([1, 1]);
  expect(JSON.stringify([operation, muster.store.items(), muster.logs])).not.toContain(
    btoa("PASSWORD=hunter2").slice(0, 16),
  );
});

it("a script runs once through dropped connections and restarts", async () => {
  const { muster, ids } = setUp(3, KUBEADM, { seed: 3 });
  const operation = await muster.submit(patch("sleep 40", { reboot: "always" }));
  muster.simulator.hosts.ssh.failNext("script", "dropped-after", 2);
  muster.simulator.hosts.ssh.failNext("read", "dropped-after", 4);
  for (let round = 0; round < 8; round++) {
    await muster.wait(17);
    await muster.restart();
  }

  expect([(await muster.ended(operation)).status, reboots(muster, ids)]).toEqual(["succeeded", [1, 1, 1]]);
  expect(ids.map((id) => muster.simulator.hosts.get(id).scripts.length)).toEqual([1, 1, 1]);
});

it.each([
  ["echo no space left\nexit 3", "exited with the status 3"],
  ["sleep 900", "ran out of time"],
])("the script %j stops the roll, with its node cordoned", async (text, reason) => {
  const { muster, ids } = setUp(2, KUBEADM);

  const operation = await muster.run(patch(text, { reboot: "always", timeoutMinutes: 2 }));

  expect([errorCodes(operation), reboots(muster, ids), serves(muster, ids[0])]).toEqual([
    ["script-failed", "too-many-failures"],
    [0, 0],
    false,
  ]);
  expect(operation.targets[0].error.message).toContain(reason);
  expect(operation.targets[0].error.message).toContain("Roll again with a corrected script");

  const routine = await muster.ask("POST", "/v1/plans", roll(KUBEADM));
  expect(routine.targets.map(({ error }) => error?.code)).toEqual(["node-held", undefined]);
  expect(outcomes(await muster.run(patch("echo fixed")))).toEqual(["succeeded", "succeeded"]);
  expect(serves(muster, ids[0])).toBe(true);
});

it.each([false, true])(
  "a script that kills the kubelet leaves its node cordoned, though it reads Ready (cancelled: %s)",
  async (isCancelled) => {
    const { muster, ids } = setUp(2, KUBEADM);
    const host = muster.simulator.hosts.get(ids[0]);
    const operation = await muster.submit(patch("echo done"));
    await muster.until(() => host.scripts.length > 0);
    host.stopKubelet();
    if (isCancelled) await muster.ask("POST", `/v1/operations/${operation.id}/cancel`, {});

    expect(outcomes(await muster.ended(operation))).toEqual(["kept", "refused"]);
  },
);

it.each([
  [1, "succeeded", 1, 0],
  [0, "kept", 0, 1],
])(
  "a pod that lands during the script, with a budget of %i, is never rebooted under",
  async (maxUnavailable, ...expected) => {
    const { muster, ids, kubernetes } = setUp(1, KUBEADM);
    const node = nodeName(muster, ids[0]);
    muster.simulator.addInstances({ cluster: KUBEADM, count: 1, pool: "workers" });
    const request = { nodePoolId: undefined, nodes: ids, reboot: "always", timeoutMinutes: 3 };
    const operation = await muster.submit(patch("sleep 40", request));
    const { scripts } = muster.simulator.hosts.get(ids[0]);
    await muster.until(() => scripts.length > 0);
    editNode(muster, ids[0], ({ spec }) => delete spec.unschedulable);
    kubernetes.addPod({ node, labels: { app: "db" } });
    kubernetes.addBudget({ name: "db", selector: { app: "db" }, maxUnavailable });

    const [outcome] = outcomes(await muster.ended(operation));

    expect([outcome, ...reboots(muster, ids), kubernetes.pods(node).length, scripts.length]).toEqual([...expected, 1]);
  },
);

it("a host that does not answer is refused before it is drained", async () => {
  const { muster, ids } = setUp(2, KUBEADM);
  const operation = await muster.submit(patch("echo done"));
  await muster.until(() => !serves(muster, ids[0]));
  muster.simulator.hosts.get(ids[1]).settings.reachable = false;

  expect([errorCodes(await muster.ended(operation)), serves(muster, ids[1])]).toEqual([
    [undefined, "host-unreachable"],
    true,
  ]);
});

it("a script is for admins", async () => {
  const { status, body } = await setUp(1, KUBEADM).muster.call("POST", "/v1/operations", patch("echo"), {
    token: "operator",
  });
  expect([status, body.detail]).toEqual([403, expect.stringContaining("Running a script")]);
});

it("the CLI takes a script as Windows saves it, and shows the end of its output", async () => {
  const { muster, ids } = setUp(1, KUBEADM);

  const result = await cli(
    muster,
    `roll ${KUBEADM}/workers --script-file - --reboot-if-required --yes`,
    "\ufefftouch /run/reboot-required\r\necho 3 upgraded\r\n",
  );

  expect([result.exitCode, reboots(muster, ids)], result.stderr).toEqual([0, [1]]);
  expect(result.stdout).toContain("│ 3 upgraded");
});

describe("after a script has failed on one of a cluster's only two nodes", () => {
  async function failOnFirst() {
    const { muster, ids, kubernetes } = setUp(2, KUBEADM);
    for (const name of ["system-1", "control-plane"]) kubernetes.deleteNode(name);
    const failed = await muster.run(patch("exit 3"));
    expect(outcomes(failed)).toEqual(["kept", "refused"]);
    return { muster, failed, ids };
  }

  it("a corrected script opens that node before it takes the other", async () => {
    const { muster, ids } = await failOnFirst();

    const operation = await muster.submit(patch("echo fixed"));
    await muster.until(() => !serves(muster, ids[1]));

    expect(serves(muster, ids[0])).toBe(true);
    expect(outcomes(await muster.ended(operation))).toEqual(["succeeded", "succeeded"]);
  });

  it("a retry is started, and leaves the other node in service when the script fails again", async () => {
    const { muster, failed, ids } = await failOnFirst();

    const retry = await muster.ended(await muster.ask("POST", `/v1/operations/${failed.id}/retry`, {}));

    expect([errorCodes(retry), serves(muster, ids[1])]).toEqual([["script-failed", "too-many-failures"], true]);
  });

  it("a roll of both at once, or of the other alone, is refused with the narrowest way on", async () => {
    const { muster, ids } = await failOnFirst();
    const refusal = async (more: object) => (await muster.ask("POST", "/v1/plans", patch("true", more))).error.message;

    expect(await refusal({ drain: { maxUnavailable: 2 } })).toContain("--max-unavailable");
    expect(await refusal({ nodePoolId: undefined, nodes: [ids[1]] })).toContain("--allow-last-node");
  });
});
