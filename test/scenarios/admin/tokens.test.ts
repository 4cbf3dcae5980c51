import { describe, expect, it } from "vitest";
import { secretHash } from "../../../lib/core/hash.ts";
import { cli } from "../../support/harness-cli.ts";
import { start } from "../../support/scenario.ts";
import { members, operationsOf, runUntil, save, schedule, token } from "../schedules/set-up.ts";

describe("a revoked token", () => {
  it("is turned down from the next call on, and after a restart", async () => {
    const harness = start();
    const look = () => harness.call("GET", "/v1/operations", undefined, { token: "operator" });
    expect((await look()).status).toBe(200);
    expect((await cli(harness, "token revoke operator")).exitCode).toBe(0);
    expect(await look()).toMatchObject({ status: 401, body: { code: "token-revoked" } });
    await harness.restart();
    expect((await look()).status).toBe(401);
    expect((await harness.call("GET", "/v1/operations", undefined, { token: "viewer" })).status).toBe(200);
  });

  it("leaves its name to a new token, and stays revoked if the old config comes back", async () => {
    let text = "first";
    const harness = start({ config: ({ tokens }) => tokens.push(token("ci", "viewer", { hash: secretHash(text) })) });
    await harness.ask("POST", "/v1/tokens/ci/revoke");
    const statuses = [];
    for (text of ["second", "first"]) {
      await harness.restart();
      statuses.push((await harness.call("GET", "/v1/operations", undefined, { token: text })).status);
    }
    expect(statuses).toEqual([200, 401]);
  });

  it("no longer fires the schedules that it saved", async () => {
    const harness = start();
    await save(harness, schedule({ "08:05": 2 }), { token: "operator" });
    const before = members(harness).length;
    await harness.ask("POST", "/v1/tokens/operator/revoke");
    await runUntil(harness, "08:05");
    expect(await operationsOf(harness)).toMatchObject([{ status: "failed", error: { code: "token-revoked" } }]);
    expect(members(harness)).toHaveLength(before);
  });

  it("is listed with who first revoked it, and no hash is", async () => {
    const harness = start({
      config: ({ tokens }) => tokens.push(token("old", "viewer", { expiresAt: "2027-01-01" }), token("b", "admin")),
    });
    const first = await harness.ask("POST", "/v1/tokens/operator/revoke");
    expect(await harness.ask("POST", "/v1/tokens/operator/revoke", undefined, { token: "b" })).toEqual(first);
    const { stdout } = await cli(harness, "token list");
    expect(stdout).toMatch(/^operator .* revoked by admin$/m);
    expect(stdout).toMatch(/^old .* expired$/m);
    expect(stdout).toMatch(/^viewer .* active$/m);
    expect(JSON.stringify(await harness.ask("GET", "/v1/tokens"))).not.toContain("sha256");
  });

  it("must be in the config", async () => {
    const { exitCode, stderr } = await cli(start(), "token revoke operater");
    expect(exitCode).toBe(2);
    expect(stderr).toMatch(/no token "operater".*operator/);
  });
});

it.each(["GET /v1/tokens", "POST /v1/tokens/viewer/revoke", "GET /v1/diagnostics"])(
  "%s is for an admin of all clusters",
  async (route) => {
    const harness = start({ config: ({ tokens }) => tokens.push(token("local", "admin", { clusters: "vke-demo" })) });
    const [method, path] = route.split(" ");
    for (const token of ["operator", "local"]) {
      expect((await harness.call(method, path, undefined, { token })).status).toBe(403);
    }
  },
);
