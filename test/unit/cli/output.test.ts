import { PassThrough } from "node:stream";
import { describe, expect, it } from "vitest";
import { columns } from "../../../cli/output/layout.ts";
import { targetLines } from "../../../cli/output/operation.ts";
import { planLines } from "../../../cli/output/plan.ts";
import { frameLines } from "../../../cli/output/progress.ts";
import { type Line, Screen } from "../../../cli/output/screen.ts";
import { operation, plan, plannedTarget, target } from "./fixtures.ts";
import { runCli } from "./run-cli.ts";

const render = (lines: Line[]) => lines.map((line) => new Screen(new PassThrough(), {}).render(line));
const ids = Array.from({ length: 1000 }, (_, index) => `i-${index}`);

describe("output", () => {
  it("fits a plan for 1,000 machines on a screen, with the whole damage and the odd one out", () => {
    const targets = ids.map((id) => plannedTarget(id, { name: `name-of-${id}`, evicts: [`default/pod-${id}`] }));
    targets[700] = plannedTarget("i-700", { action: "refuse", description: "It is stopped.", erases: [] });

    const lines = render(planLines(plan({ targets })));

    expect(lines.length).toBeLessThan(20);
    expect(lines.join("\n")).toMatch(/✗ i-700\n +It is stopped/);
    expect(lines).toContain("This erases the system disk of 999 machines and evicts 999 pods.");
  });

  it("counts the damage of machines that the plan has no room to show", () => {
    const targets = ids.map((id) => plannedTarget(id, { warnings: [`about ${id}`] }));

    const text = render(planLines(plan({ targets }))).join("\n");

    expect(text).toContain("988 more machines");
    expect(text).toContain("system disk of 1,000 machines");
    expect(render(planLines(plan({ targets }), true)).join("\n")).toContain("about i-999");
  });

  it("keeps live progress within the screen, with what is going wrong on top", () => {
    const targets = ids.map((id) => target(id, { phase: "joining" }));
    targets[900] = target("i-900", { outcome: "rolled-back", error: { code: "x", message: "No disk" } });

    const lines = render(frameLines(operation({ targets }), 20, "*"));

    expect(lines).toHaveLength(20);
    expect(lines[0]).toMatch(/i-900 +rolled-back +No disk/);
    expect(render(targetLines(targets)).join("\n")).toMatch(/^.*999 machines.*\n.*and 994 more\n.*i-900.*\n +No disk$/);
  });

  it("tells disks that will be erased from those that only an undo would erase", () => {
    const erases = [
      { disk: "system", when: "attach" },
      { disk: "system", when: "undo" },
      { disk: "data", device: "/dev/vdb", when: "undo" },
    ] as const;

    const text = render(planLines(plan({ targets: [plannedTarget("i-abc", { erases: [...erases] })] }))).join("\n");

    expect(text).toContain("erases the system disk and the data disk /dev/vdb if the join is undone");
    expect(text).toContain("This erases the system disk of 1 machine and may erase the data disk of 1 machine.");
  });

  it("names each leftover's code, by which the manual lists them", async () => {
    const leftovers = [{ code: "detach-failed", message: "It is still in its pool.", command: "muster cleanup op-1" }];
    const targets = [target("i-abc", { outcome: "needs-attention", leftovers })];
    const routes = { "GET /v1/operations/op-1": operation({ status: "needs-attention", targets }) };

    expect((await runCli("status op-1", { routes })).stdout).toContain(
      "i-abc (detach-failed): It is still in its pool.",
    );
  });

  it("lines up names in wide characters", () => {
    const rows = [
      ["训练", "a"],
      ["gpu", "b"],
    ];

    expect(render(columns(rows))).toEqual(["训练  a", "gpu   b"]);
  });

  it.each(["status op-1", "wait op-1", "status op-1 --json"])(
    "lets no escape from a cloud through `%s`",
    async (line) => {
      const error = { code: "x", message: "\u001b]0;owned\u0007\u009b2J\u202e\r\n✓ forged" };
      const failed = operation({ status: "failed", targets: [target("i-abc", { outcome: "refused", error })] });

      const { stdout } = await runCli(line, { routes: { "GET /v1/operations/op-1": failed } });

      expect(stdout).toContain("owned");
      expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(stdout).not.toMatch(/^✓ forged/m);
    },
  );
});
