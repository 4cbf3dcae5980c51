import { describe, expect, it } from "vitest";
import { textOf } from "../../../cli/output/screen.ts";
import { weekChart } from "../../../cli/output/week-chart.ts";
import { runCli } from "../cli/run-cli.ts";

const MONDAY_NOON = Date.parse("2027-03-01T12:00:00+08:00");

function chartOf(rules: Record<string, number>, width = 80, skipDates: string[] = []) {
  const timetable = {
    timezone: "Asia/Shanghai",
    skipDates,
    rules: Object.entries(rules).map(([cron, size]) => ({ cron, size })),
  };
  return weekChart(timetable, MONDAY_NOON, width).map((line) => [line].flat().map(textOf).join("").trimEnd());
}

describe("the chart of the coming week", () => {
  it("shows working days, nights, a skipped date and the weekend", () => {
    expect(chartOf({ "0 9 * * MON-FRI": 10, "0 18 * * *": 2 }, 80, ["2027-03-03"])).toEqual([
      "10 ┤██     ███             ███     ███                     █",
      "   │██     ███             ███     ███                     █",
      "   │██     ███             ███     ███                     █",
      "   │██     ███             ███     ███                     █",
      " 2 ┤████████████████████████████████████████████████████████",
      " 0 └────┬───────┬───────┬───────┬───────┬───────┬───────┬───",
      "    Mon Tue     Wed     Thu     Fri     Sat     Sun     Mon",
    ]);
  });

  it("keeps a peak of one minute, and fits a narrow terminal", () => {
    const lines = chartOf({ "0 3 * * THU": 10_000, "1 3 * * THU": 0 }, 40);
    expect(lines[0]).toBe("10000 ┤          █");
    expect(Math.max(...lines.map(({ length }) => length))).toBeLessThan(40);
  });
});

describe("muster validate", () => {
  it("knows the example for a schedule, and lists its next firings in its own zone", async () => {
    const { exitCode, stdout } = await runCli("validate -f examples/schedule.yaml", { env: {} });
    expect(stdout).toMatch(/valid schedule.*Asia\/Shanghai:\n( {4}(10 on \w{3} \S+ 08:00|2 on \w{3} \S+ 20:00)\n){5}$/);
    expect(exitCode).toBe(0);
  });

  it("reports a schedule's faults together", async () => {
    const input = "clusterId: a\nnodePoolId: b\nrules:\n  - cron: 0 0 8 * * *\n    size: 1";
    const { exitCode, stderr } = await runCli("validate -f -", { input });
    expect(stderr).toMatch(/timezone: is required.*\n.*rules\[0\].cron: must have five fields/);
    expect(exitCode).toBe(2);
  });
});

describe("muster schedule set without a name", () => {
  it("names the schedule after its file", async () => {
    const { sent } = await runCli("schedule set -f examples/schedule.yaml");
    expect(sent[0]?.route).toBe("PUT /v1/schedules/schedule");
  });

  it("asks for a name when it reads standard input", async () => {
    expect(await runCli("schedule set -f -")).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("Name the"),
    });
  });
});
