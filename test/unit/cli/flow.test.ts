import { describe, expect, it } from "vitest";
import type { Status } from "../../../lib/client/index.ts";
import { operation, plan, plannedTarget, problem, target } from "./fixtures.ts";
import { runCli } from "./run-cli.ts";

const ended = (status: Status) => operation({ status, targets: [target("i-abc", { outcome: "succeeded" })] });
const routes = {
  "POST /v1/plans": plan(),
  "POST /v1/operations": operation(),
  "GET /v1/operations/op-1": ended("succeeded"),
};

describe("an unknown host key", () => {
  const hostKey = { host: "10.0.0.2", type: "ssh-ed25519", fingerprint: `SHA256:${"k".repeat(43)}` };
  const unknown = plannedTarget(hostKey.host, { action: "refuse", erases: [], hostKey });
  const planFor = ({ body }) =>
    plan({ consents: [], targets: [body.hostKeys ? plannedTarget(hostKey.host, { erases: [] }) : unknown] });
  const setting = { routes: { ...routes, "POST /v1/plans": planFor }, isTerminal: true };

  it("is shown, and accepted by a yes, which is not yet a yes to the plan", async () => {
    const { stdout, submitted } = await runCli("join metal 10.0.0.2", { ...setting, input: ["y", "y"] });
    expect(stdout).toContain(hostKey.fingerprint);
    expect(submitted?.body.hostKeys).toEqual({ "10.0.0.2": hostKey.fingerprint });

    expect((await runCli("join metal 10.0.0.2", { ...setting, input: ["y", "n"] })).submitted).toBeUndefined();
  });

  it.each([
    ["", ["n"]],
    [" --yes", ["y"]],
    [" --dry-run", ["y"]],
  ])("is not accepted by %j with the answer %j", async (flag, input) => {
    const { sent } = await runCli(`join metal 10.0.0.2${flag}`, { ...setting, input });
    expect(sent.length).toBeGreaterThan(0);
    expect(sent.filter(({ body }) => "hostKeys" in body)).toEqual([]);
  });

  it("is accepted by --host-key", async () => {
    const { submitted } = await runCli(`join metal 10.0.0.2 --yes --host-key 10.0.0.2=${hostKey.fingerprint}`, setting);
    expect(submitted?.body.hostKeys).toEqual({ "10.0.0.2": hostKey.fingerprint });
  });
});

describe("a request command", () => {
  it("takes a yes at the prompt as consent to the plan that was shown, and to no more", async () => {
    const { exitCode, stdout, submitted } = await runCli("join prod/gpu i-abc", {
      routes,
      isTerminal: true,
      input: "y\n",
    });

    expect(stdout).toContain("This erases the system disk of 1 machine.");
    expect(submitted?.body).toMatchObject({ confirmDiskWipe: true, planDigest: plan().planDigest });
    expect(submitted?.body).not.toHaveProperty("confirmDataDiskWipe");
    expect(exitCode).toBe(0);
  });

  it.each(["\n", "n\n", "yeah right\n", ""])("starts nothing on the answer %j", async (input) => {
    const { exitCode, submitted } = await runCli("join prod/gpu i-abc", { routes, isTerminal: true, input });

    expect([exitCode, submitted]).toEqual([1, undefined]);
  });

  it("gives no consent with --yes", async () => {
    const { sent } = await runCli("join prod/gpu i-abc --yes", { routes });

    expect(sent.map(({ route }) => route)).toContain("POST /v1/operations");
    expect(sent.filter(({ body }) => "confirmDiskWipe" in body)).toEqual([]);
  });

  it("says what to pass when there is no terminal, even if a yes is piped in", async () => {
    const { exitCode, stderr, submitted } = await runCli("join prod/gpu i-abc", { routes, input: "y\n" });

    expect(stderr).toContain("add --yes --confirm-disk-wipe");
    expect([exitCode, submitted]).toEqual([2, undefined]);
  });

  it("only plans on a dry run, and exits 1 if anything would be refused", async () => {
    const refusing = { "POST /v1/plans": plan({ targets: [plannedTarget("i-abc", { action: "refuse" })] }) };

    expect(await runCli("join prod i-abc --dry-run --yes", { routes })).toMatchObject({
      exitCode: 0,
      submitted: undefined,
    });
    expect((await runCli("join prod i-abc --dry-run", { routes: refusing })).exitCode).toBe(1);
  });

  it("reads a request from standard input, under the flags, and supplies its kind", async () => {
    const input = "cluster_id: prod\nnodes: [i-abc]\ndrain: {max_unavailable: 2}\n";

    const { submitted } = await runCli("remove -f - --yes --delete-unmanaged", { routes, input });

    expect(submitted?.body).toMatchObject({ kind: "remove", drain: { maxUnavailable: 2, deleteUnmanaged: true } });
  });

  it("asks no consent of a command that erases nothing", async () => {
    const setting = { routes: { ...routes, "POST /v1/plans": plan({ consents: [] }) }, isTerminal: true, input: "y\n" };

    const { sent, exitCode } = await runCli("label prod i-abc team=ml", setting);

    expect(sent.filter(({ body }) => "confirmDiskWipe" in body)).toEqual([]);
    expect(exitCode).toBe(0);
  });

  it("follows a repeated key's operation with the consent first given, without a new plan", async () => {
    const earlier = { items: [operation({ request: { confirmDiskWipe: true } })], next: null };

    const { exitCode, sent, submitted } = await runCli("join prod i-abc --idempotency-key k1", {
      routes: { ...routes, "GET /v1/operations": earlier },
    });

    expect(sent.map(({ route }) => route)).not.toContain("POST /v1/plans");
    expect(submitted).toMatchObject({ key: "k1", body: { confirmDiskWipe: true } });
    expect(exitCode).toBe(0);
  });

  it("names the key to repeat with when it cannot tell whether the request arrived", async () => {
    const { exitCode, stderr, submitted } = await runCli("join prod i-abc --yes", {
      routes: { "POST /v1/plans": plan() },
    });

    expect(stderr).toContain(`--idempotency-key ${submitted?.key}`);
    expect(exitCode).toBe(4);
  });

  it("puts only the ended operation on standard output with --json", async () => {
    const { stdout } = await runCli("join prod i-abc --yes --json", { routes });

    expect(JSON.parse(stdout)).toEqual(ended("succeeded"));
  });

  it("stops following on Ctrl-C, cancels nothing, and says how to go on", async () => {
    const interrupted = (_sent: unknown, signals: NodeJS.EventEmitter) => {
      signals.emit("SIGINT");
      return operation();
    };

    const { exitCode, stdout, sent } = await runCli("join prod i-abc --yes", {
      routes: { ...routes, "POST /v1/operations": interrupted },
    });

    expect(stdout).toContain("muster wait op-1");
    expect([exitCode, sent.length]).toEqual([4, 2]);
  });
});

describe("exit codes", () => {
  it.each<[string, Status, number]>([
    ["wait", "succeeded", 0],
    ["wait", "partial", 1],
    ["wait", "cancelled", 1],
    ["wait", "needs-attention", 3],
    ["status", "running", 4],
    ["status", "awaiting-approval", 4],
    ["cancel", "cancelled", 0],
    ["cleanup", "failed", 0],
    ["cleanup", "needs-attention", 3],
  ])("`%s` of an operation that is %s exits %i", async (command, status, code) => {
    const replies = {
      "GET /v1/operations/op-1": ended(status),
      [`POST /v1/operations/op-1/${command}`]: operation(),
      [`POST /v1/operations/op-1/${command}/plan`]: plan(),
    };

    expect((await runCli(`${command} op-1`, { routes: replies })).exitCode).toBe(code);
  });

  it.each([
    ["jion prod i-abc", undefined, 2, "Did you mean join?"],
    ["list", {}, 2, "MUSTER_URL is not set"],
    ["list", {}, 2, "export MUSTER_URL=http://127.0.0.1:8080"],
    ["roll metal/workers --script-file /dev/null", undefined, 2, "The script /dev/null is empty"],
    ["cancel op-1", undefined, 4, "`muster serve` starts it"],
    ["list", { MUSTER_URL: "localhost:8080" }, 2, "such as http://"],
    ["list", { MUSTER_URL: "http://127.0.0.1:1" }, 2, "MUSTER_TOKEN is not set"],
    ["status op-2", undefined, 2, "Check MUSTER_TOKEN"],
    ["cancel op-1", undefined, 4, "Cannot reach http://127.0.0.1:1"],
  ])("`%s` with the environment %j exits %i", async (line, env, code, message) => {
    const { exitCode, stderr } = await runCli(line, { env, routes: { "GET /v1/operations/op-2": problem(401, "x") } });

    expect(stderr).toContain(message);
    expect(exitCode).toBe(code);
  });
});
