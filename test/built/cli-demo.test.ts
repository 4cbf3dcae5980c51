import { expect, it, onTestFinished } from "vitest";
import { MusterProcess } from "../support/processes.ts";

it("muster demo joins four machines, rolls one back, and exits 0", async () => {
  const { exitCode, stdout, stderr } = await new MusterProcess(["demo", "--speed", "150"]).ended;

  expect(stdout).toContain("4 succeeded, 1 rolled-back");
  expect(stdout).toContain("✓ Every machine still exists");
  expect([exitCode, stderr]).toEqual([0, ""]);
});

it("muster serve --demo prints a join that works as it stands", async () => {
  const demo = new MusterProcess(["serve", "--demo", "--port", "0", "--speed", "200"]);
  onTestFinished(async () => void (await demo.stop()));
  const join = await demo.says(/muster (join .*)\n/);
  const env = { MUSTER_URL: await demo.says(/MUSTER_URL=(\S+)/), MUSTER_TOKEN: await demo.says(/MUSTER_TOKEN=(\S+)/) };

  const { exitCode, stdout } = await new MusterProcess([...join.split(" "), "--yes", "--confirm-disk-wipe"], env).ended;

  expect(stdout).toContain("2 succeeded");
  expect(exitCode).toBe(0);
});
