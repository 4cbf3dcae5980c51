import { describe, expect, it } from "vitest";
import type { Transport } from "../../../lib/core/ports/transport.ts";
import type { CheckView, DiagnosticsView } from "../../../lib/core/views/diagnostics.ts";
import type { Harness, HarnessOptions } from "../../support/harness.ts";
import { cli } from "../../support/harness-cli.ts";
import { addMachine, CLUSTERS, KUBEADM, start } from "../../support/scenario.ts";

function startWithMachines(options: HarnessOptions = {}) {
  const harness = start({
    ...options,
    config(config) {
      delete config.clusters[KUBEADM];
      options.config?.(config);
    },
  });
  for (const cluster of CLUSTERS) addMachine(harness, cluster);
  return harness;
}

function through(wrap: (send: Transport, harness: Harness) => Transport): HarnessOptions {
  return { parts: ({ transport }, harness) => ({ transport: wrap(transport, harness) }) };
}

/** The clouds' replies say that their time is this far behind. */
function dated(seconds: number) {
  return through((send, { time }) => async (request) => {
    const response = await send(request);
    const date = new Date(time.now() - seconds * 1000).toUTCString();
    return { ...response, headers: { ...response.headers, date } };
  });
}

function diagnose(harness: Harness): Promise<DiagnosticsView> {
  return harness.ask("GET", "/v1/diagnostics");
}

function having(status: CheckView["status"], { checks }: DiagnosticsView) {
  return checks.filter((each) => each.status === status).map(({ subject, check }) => `${subject}: ${check}`);
}

describe("muster doctor", () => {
  it("passes a sound set-up, changes nothing, and prints the permissions", async () => {
    const harness = startWithMachines(dated(0));
    const { instances } = harness.simulator.state();
    const { checks } = await diagnose(harness);
    expect(checks.filter(({ status }) => status !== "ok")).toEqual([]);
    expect(new Set(checks.map(({ check }) => check)).size).toBe(6);
    expect(harness.simulator.state().instances).toEqual(instances);

    const { exitCode, stdout } = await cli(harness, "doctor --verbose");
    expect(exitCode).toBe(0);
    for (const text of ["vke:CreateNodes", "cs:RemoveNodePoolNodes", "cce:node:remove", "pods/eviction", "0 failed"])
      expect(stdout).toContain(text);
  });

  it("reports several faults at once, each with its remedy, and exits 1", async () => {
    const harness = startWithMachines({
      secrets: { PAGER_KEY: "not-a-signing-key" },
      config(config) {
        config.clusters["ack-demo"].id = "c-mistyped";
        config.clusters["cce-demo"].eligible = { tags: { spare: "yes" } };
        config.chat.slack.signingSecret = "NEVER_SET";
        config.webhooks = [{ name: "pager", url: "http://127.0.0.1:1", secret: "PAGER_KEY" }];
      },
    });
    harness.simulator.kubernetes("vke-demo").withdrawPermission("patch nodes");
    harness.simulator.kubernetes("cce-demo").withdrawPermission("delete pods");
    const diagnostics = await diagnose(harness);
    expect(having("failed", diagnostics).sort()).toEqual([
      "cluster ack-demo: cluster",
      "cluster ack-demo: kubernetes",
      "cluster vke-demo: kubernetes",
      "secret NEVER_SET: secret",
      "secret PAGER_KEY: secret",
    ]);
    expect(having("warning", diagnostics)).toEqual(["cluster cce-demo: kubernetes", "cluster cce-demo: machines"]);
    expect(diagnostics.checks.filter(({ status, remedy }) => status === "failed" && !remedy)).toEqual([]);

    const { exitCode, stdout } = await cli(harness, "doctor");
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/may not patch nodes\.\n +→ Apply what `muster doctor --policy` prints/);
    expect(stdout).toContain("spare=yes");
    expect(stdout).not.toContain("not-a-signing-key");
  });

  it.each(CLUSTERS)("blames wrong keys on the account of %s alone, and quotes no secret", async (cluster) => {
    const harness = startWithMachines();
    const { accounts, clusters } = harness.deps.config;
    const { account } = clusters[cluster];
    const { supplied } = harness.secrets;
    const keys = JSON.parse(supplied[accounts[account].secret]);
    supplied[accounts[account].secret] = JSON.stringify({ ...keys, secretAccessKey: "hush-1", sessionToken: "hush-2" });
    const diagnostics = await diagnose(harness);
    expect(having("failed", diagnostics).filter((line) => line.startsWith("account"))).toEqual([
      `account ${account}: credentials`,
    ]);
    expect(having("ok", diagnostics).filter((line) => line.endsWith("kubernetes"))).toHaveLength(2);
    expect(JSON.stringify(diagnostics)).not.toContain("hush");
  });

  it.each([
    [5, "ok", /agrees/],
    [-90, "warning", /90 seconds behind/],
    [600, "failed", /600 seconds ahead/],
  ])("judges a clock that is %i s ahead: %s", async (seconds, status, message) => {
    const { checks } = await diagnose(start(dated(seconds)));
    expect(checks.find(({ check }) => check === "clock")).toMatchObject({
      status,
      message: expect.stringMatching(message),
    });
  });

  it("answers within API Gateway's limit though one cloud never does", async () => {
    const harness = startWithMachines(
      through((send) => (request) => (request.headers["x-acs-action"] ? new Promise(() => {}) : send(request))),
    );
    const began = harness.time.now();
    const diagnostics = await diagnose(harness);
    expect(harness.time.now() - began).toBeLessThan(25_000);
    expect(having("failed", diagnostics)).toHaveLength(3);
    expect(having("ok", diagnostics)).toContain("cluster vke-demo: kubernetes");
  });

  it("rides out a throttled call", async () => {
    const harness = startWithMachines();
    harness.simulator.failNext("ListClusters", "throttle", 2);
    expect((await diagnose(harness)).ok).toBe(true);
  });

  it("withholds the words of an error that it did not expect", async () => {
    const diagnostics = await diagnose(start(through(() => () => Promise.reject(new TypeError("hush")))));
    expect(diagnostics.ok).toBe(false);
    expect(JSON.stringify(diagnostics)).not.toContain("hush");
  });
});
