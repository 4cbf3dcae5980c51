import { describe, expect, it } from "vitest";
import { parseConfig } from "../../../lib/core/config/config.ts";
import { secretHash } from "../../../lib/core/hash.ts";
import { readDocument } from "../../../lib/core/input/document.ts";
import { runCli } from "./run-cli.ts";

describe("muster validate", () => {
  it("tells requests from configs, and needs no server", async () => {
    const { exitCode, stdout } = await runCli(
      "validate -f test/data/examples/vke-node.pascal.json examples/muster.yaml",
      {
        env: {},
      },
    );

    expect(stdout).toMatch(/valid join request\n.*valid config/);
    expect(exitCode).toBe(0);
  });

  it.each(["\r\n", "\r"])("reads lines that end in %j as it reads any others", async (ending) => {
    const input = ["# A join", "clusterId: prod", "instanceIds:", "  - i-abc"].join(ending);

    const { stdout } = await runCli("validate --json -f -", { input });

    expect(JSON.parse(stdout)).toMatchObject({ clusterId: "prod", instanceIds: ["i-abc"] });
  });

  it.each([
    ["```yaml\nclusterId: a\n```", "line 1: is a Markdown fence"],
    ['{\n\t"clusterId": "a",\n  // why: x\n\t"canary": 1\n}', "valid:\n    line 3: is a // comment"],
    ["drain:\n  force: true\n\tmaxUnavailable: 2", "line 3: is indented with a tab"],
    ["clusterId:\u00a0a\ninstanceId: i", "line 1: holds a non-breaking"],
    ["clusterId：a\ninstanceId: i", "line 1: holds a full-width colon"],
  ])("names the slip in %j", async (input, cause) => {
    expect((await runCli("validate -f -", { input })).stderr).toContain(cause);
  });

  it("lists every fault at once", async () => {
    const { exitCode, stderr } = await runCli("validate -f -", {
      input: "clusterId: a\ninstanceId: i\ncanery: 1\nonFailure: x",
    });

    expect(stderr).toContain('canery: is not a known field; did you mean "canary"?');
    expect(stderr).toContain("onFailure: must be one of");
    expect(exitCode).toBe(2);
  });
});

describe("muster token create", () => {
  it("prints a token and a config entry that holds only its hash", async () => {
    const { stdout } = await runCli("token create ci --cluster prod --role viewer --expires-at 2999-01-01", {
      env: {},
    });

    const token = /MUSTER_TOKEN=(\S+)/.exec(stdout)?.[1] ?? "";
    const entry = readDocument(Buffer.from(stdout.slice(stdout.indexOf("tokens:"))), "The entry");
    expect(parseConfig(entry).tokens).toEqual([
      { name: "ci", hash: secretHash(token), role: "viewer", clusters: ["prod"], expiresAt: "2999-01-01" },
    ]);
  });
});
