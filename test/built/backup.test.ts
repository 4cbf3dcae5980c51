import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { PATIENTLY, type SimulatedSite, startSimulatedSite } from "../support/processes.ts";

const section = readFileSync("docs/deploy-embedded.md", "utf8")
  .split("\n## ")
  .find((text) => text.startsWith("Backup and restore"));
const [BACKUP, RESTORE] = [...String(section).matchAll(/```sh\n(.+?)\n```/gs)].map(([, script]) => script.split("\n"));

let site: SimulatedSite;
let running: Awaited<ReturnType<SimulatedSite["serve"]>>;
beforeAll(async () => {
  site = await startSimulatedSite(50);
  running = await site.serve("muster");
});
afterAll(() => site.stop());

/** Runs the manual's lines, with the site's folder for /var/lib and this test for systemd. */
async function follow(lines: string[]) {
  for (const line of lines) {
    if (line === "systemctl stop muster") expect((await running.service.stop()).exitCode).toBe(0);
    else if (line === "systemctl start muster") running = await site.serve("muster");
    else {
      const script = line.replaceAll("/var/lib", ".");
      expect(script, "a line that would reach past the site's folder").not.toMatch(/systemctl|[ "']\//);
      execFileSync("sh", ["-c", script], { cwd: site.folder });
    }
  }
}

describe("the manual's backup and restore", () => {
  it("bring back a join that was under way, resume nothing, and forget what came later", async () => {
    const [canary, waiting] = [await site.addMachine("stuck"), await site.addMachine()];
    const common = { clusterId: "vke-demo", confirmDiskWipe: true };
    const joining = await running.client.submit({ kind: "join", instanceIds: [canary, waiting], canary: 1, ...common });
    await vi.waitFor(async () => expect((await site.machine(canary))?.diskWipes).toBe(1), PATIENTLY);

    await follow(BACKUP);
    await site.control("behaviour", { id: canary, behaviour: "healthy" });
    expect((await running.client.wait(joining.id)).status).toBe("succeeded");
    const later = await running.client.submit({ kind: "remove", nodes: [waiting], ...common });
    expect((await running.client.wait(later.id)).status).toBe("succeeded");
    const before = await site.machine(waiting);
    await follow(RESTORE);

    expect(await running.client.getOperation(joining.id)).toMatchObject({
      status: "needs-attention",
      error: { code: "restored" },
      targets: [{ outcome: "needs-attention" }, { outcome: "refused" }],
    });
    await expect(running.client.listEvents(later.id)).rejects.toMatchObject({ status: 404 });
    expect(statSync(join(site.folder, "muster-backup.tgz")).mode & 0o077).toBe(0);
    expect(existsSync(join(site.folder, "muster/restored"))).toBe(false);

    await running.client.cleanup(joining.id);
    expect((await running.client.wait(joining.id)).outcomes).toEqual({ succeeded: 1, refused: 1 });
    expect((await site.machine(canary))?.diskWipes).toBe(1);
    expect(await site.machine(waiting)).toEqual(before);
  });
});
