import { describe, expect, it } from "vitest";
import { runCli } from "./run-cli.ts";

describe("muster scale", () => {
  it.each([
    ["8", { size: 8 }],
    ["+2", { by: 2 }],
    ["-2", { by: -2 }],
    ["-2 --standby i-abc,i-def --buy", { by: -2, standby: ["i-abc", "i-def"], buy: true }],
  ])("reads %s", async (words, fields) => {
    const plan = { kind: "scale", targets: [], warnings: [], consents: [], planDigest: "0".repeat(64) };

    const { sent } = await runCli(`scale prod/workers ${words} --dry-run`, { routes: { "POST /v1/plans": plan } });

    expect(sent[0]?.body).toMatchObject({ kind: "scale", clusterId: "prod", nodePoolId: "workers", ...fields });
  });

  it("heads the plan with the sizes, as what it buys is no target yet", async () => {
    const plan = { kind: "scale", size: { from: 2, to: 8 }, targets: [], warnings: [], consents: [] };
    const routes = { "POST /v1/plans": { ...plan, approvalRequired: false, planDigest: "0".repeat(64) } };

    const { stdout } = await runCli("scale prod/workers 8 --dry-run", { routes });

    expect(stdout).toContain("from 2 to 8 nodes");
  });

  it.each(["many", "2 i-abc"])("turns down %s without asking the service", async (words) => {
    expect(await runCli(`scale prod/workers ${words}`)).toMatchObject({ exitCode: 2, sent: [] });
  });
});
