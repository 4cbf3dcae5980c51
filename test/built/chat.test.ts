import { spawnSync } from "node:child_process";
import { afterAll, beforeAll, expect, it } from "vitest";
import { MusterProcess } from "../support/processes.ts";

let demo: MusterProcess;
let env: Record<string, string>;
let machines: string[];

function muster(line: string, ...input: string[]) {
  return spawnSync(process.execPath, ["dist/cli.js", ...line.split(" ")], {
    env,
    input: input.join("\n"),
    encoding: "utf8",
  });
}

beforeAll(async () => {
  demo = new MusterProcess(["serve", "--demo", "--approvals", "--port", "0", "--speed", "200"]);
  machines = (await demo.says(/muster join vke-demo\/workers (\S+ \S+) /)).split(" ");
  env = { MUSTER_URL: await demo.says(/MUSTER_URL=(\S+)/), MUSTER_TOKEN: await demo.says(/MUSTER_TOKEN=(\S+)/) };
});

afterAll(() => demo.stop());

/** Asks for a join as the second demo user, and returns the waiting operation's id. */
function ask(machine: string | undefined) {
  const { stdout } = muster("chat --user UONCALL", `join vke-demo/workers ${machine}`, "confirm");
  expect(stdout).toMatch(/erases the system disk.*\[Confirm\] \[Cancel\].*awaiting-approval/s);
  return /op-\w+/.exec(stdout)?.[0];
}

it("holds a whole conversation on the demo, a second person's approval included", () => {
  const { stdout, status } = muster(
    "chat",
    `/muster join vke-demo/workers ${machines[0]}`,
    "confirm",
    "approve",
    "/as UONCALL",
    "approve",
  );

  expect(stdout).toMatch(/Nobody approves their own request.*join vke-demo: succeeded \(1 succeeded\)/s);
  expect(status).toBe(0);
  expect(muster("chat refusals").stdout).toMatch(/slack +admin +CDEMO +approve +Nobody approves/);
});

it("rejects and approves from the command line what was asked in chat", () => {
  const rejected = muster(`reject ${ask(machines[1])} --reason freeze`);
  const approved = muster(`approve ${ask(machines[1])}`);

  expect(rejected).toMatchObject({ status: 0, stdout: expect.stringContaining("Rejected by admin: freeze") });
  expect(approved).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Asked by +on-call \(chat\).*succeeded/s),
  });
});

it.each(["feishu", "dingtalk"])("plays %s too", (platform) => {
  expect(muster(`chat --platform ${platform}`, "pools ack-demo").stdout).toContain("• system · 1 node");
});
