import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type SimulatedSite, startSimulatedSite } from "../support/processes.ts";

let site: SimulatedSite;
beforeAll(async () => {
  site = await startSimulatedSite(300);
  await site.serve();
});
afterAll(() => site.stop());

const joining = (...ids: string[]) => `join vke-demo/workers ${ids.join(" ")} --yes --confirm-disk-wipe`;

describe.concurrent("the built CLI, in a pipe", () => {
  it("joins a machine in plain lines, and follows the same operation when its key is repeated", async () => {
    const id = await site.addMachine();
    const command = `${joining(id)} --label team=ml --idempotency-key deploy-1`;

    const first = await site.run(command);
    const repeat = await site.run(`${command} --json`);
    const another = await site.run(`${command} --label tier=gold`);
    const node = await site.run(`nodes get vke-demo ${id} --json`);

    expect(first.stdout).toContain(`${id}  succeeded`);
    expect(first.stdout).not.toContain("\u001b");
    expect(first.stdout).toContain(JSON.parse(repeat.stdout).id);
    expect(another.stderr).toContain("Use a new key");
    expect([first, repeat, another].map(({ exitCode }) => exitCode)).toEqual([0, 0, 2]);
    expect(JSON.parse(node.stdout).kubernetes.labels.team).toBe("ml");
    expect(await site.machine(id)).toMatchObject({ pool: "workers", diskWipes: 1 });
  });

  it("wipes nothing on --yes alone, and joins when a retry brings consent", async () => {
    const id = await site.addMachine();

    const refused = await site.run(`join vke-demo/workers ${id} --yes --json`);
    const operation = JSON.parse(refused.stdout);
    expect([refused.exitCode, operation.targets[0].error.code]).toEqual([1, "consent-required"]);
    expect(await site.machine(id)).toMatchObject({ diskWipes: 0 });

    expect((await site.run(`retry ${operation.id} --yes --confirm-disk-wipe`)).exitCode).toBe(0);
    expect(await site.machine(id)).toMatchObject({ pool: "workers", diskWipes: 1 });
  });

  it("exits 3 with the command that clears a leftover, which then exits 0", async () => {
    const id = await site.addMachine("cleanup-fails");

    const { exitCode, stdout } = await site.run(joining(id));
    expect(exitCode).toBe(3);

    await site.control("behaviour", { id, behaviour: "healthy" });
    expect((await site.run(/muster (cleanup \S+)/.exec(stdout)?.[1] ?? "")).exitCode).toBe(0);
    expect(await site.machine(id)).toMatchObject({ pool: null, exists: true });
  });

  it("leaves an operation running on Ctrl-C, for cancel to undo", async () => {
    const id = await site.addMachine("never-ready");
    const join = site.start(...`${joining(id)} --timeout-minutes 1440`.split(" "));
    await join.says(new RegExp(`${id}  joining`));

    const { exitCode, stdout } = await join.stop("SIGINT");
    const operationId = /muster wait (\S+)/.exec(stdout)?.[1];

    expect(exitCode).toBe(4);
    expect((await site.run(`status ${operationId}`)).exitCode).toBe(4);
    expect(await site.run(`cancel ${operationId}`)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining("cancelled"),
    });
    expect(await site.machine(id)).toMatchObject({ pool: null, exists: true });
  });

  it("is quiet when its reader has gone", async () => {
    const pools = site.start("pools", "vke-demo");
    pools.child.stdout?.destroy();

    expect(await pools.ended).toMatchObject({ exitCode: 0, stderr: "" });
  });
});
