import { EventEmitter } from "node:events";
import { PassThrough, Readable } from "node:stream";
import { expect, it } from "vitest";
import { run } from "../../../cli/program.ts";
import type { Harness } from "../../support/harness.ts";
import { members, runUntil, schedule, startQuick } from "./set-up.ts";

/** Runs `muster schedule …` against the harness's API. Both of its streams go to `output`. */
async function muster(harness: Harness, line: string, { file = {}, token = "operator" } = {}) {
  const screen = new PassThrough();
  const exitCode = await harness.settle(
    run(["schedule", ...line.split(" ")], {
      env: { MUSTER_URL: "http://127.0.0.1:1", MUSTER_TOKEN: token },
      stdin: Readable.from([Buffer.from(JSON.stringify(file))]),
      stdout: screen,
      stderr: screen,
      signals: new EventEmitter(),
      distribution: "",
      fetch: (url, init) => harness.api.request(url, init),
    }),
  );
  return { exitCode, output: String(screen.read()) };
}

it("sets, shows, lists, pauses, resumes and deletes a schedule, in its own local time", async () => {
  const harness = startQuick();
  const file = schedule({ "09:00": 2, "20:00": 0 }, { timezone: "Asia/Shanghai" });
  const outputOf = async (line: string) => (await muster(harness, line, { file })).output;

  expect(await outputOf("set shifts -f - --now --no-wait")).toMatch(
    /Next: 0 on Mon 2027-03-01 20:00.*muster wait op-/s,
  );
  await runUntil(harness, "08:30");
  expect(await outputOf("show shifts")).toMatch(/2 ┤█.*Mon 2027-03-01 09:00 +2 +succeeded +op-/s);
  expect(await outputOf("list")).toMatch(/shifts +vke-demo\/workers +active +succeeded +0 on Mon 2027-03-01 20:00/);
  expect(await outputOf("pause shifts")).toBe("shifts  vke-demo/workers  paused by operator\n");
  expect(JSON.parse(await outputOf("resume shifts --json")).status).toBe("active");
  expect(await outputOf("delete shifts")).toMatch(/^Deleted shifts/);

  await runUntil(harness, "12:30");
  expect(members(harness)).toHaveLength(2);
  expect(await muster(harness, "show shifts")).toEqual({
    exitCode: 2,
    output: "error: There is no schedule shifts.\n",
  });
});

it("shows a second person what they approve, and only then acts on --now", async () => {
  const harness = startQuick({ config: (config) => Object.assign(config, { approvals: [{}] }) });
  const file = schedule({ "07:00": 2 }, { kubernetesConfig: { labels: { shift: "day" } } });
  const saved = await muster(harness, "set shifts -f - --now", { file });
  expect(saved).toEqual({ exitCode: 4, output: expect.stringContaining("muster schedule approve shifts") });
  await runUntil(harness, "08:20");
  expect(members(harness)).toEqual([]);

  const { output } = await muster(harness, "approve shifts", { token: harness.simulator.token });
  expect(output).toMatch(/up to 2 nodes at a time, starting at once.*labels shift=day.*active/s);
  await runUntil(harness, "08:40");
  expect(members(harness)).toHaveLength(2);
});
