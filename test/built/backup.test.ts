import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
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
  it("bring back a join that was under way, wipe nothing again, and forget what came later", async () => {
    const id = await site.addMachine();
    const nodes = { clusterId: "vke-demo", nodes: [id] };
    const joining = await running.client.submit({
      kind: "join",
      clusterId: "vke-demo",
      instanceIds: [id],
      confirmDiskWipe: true,
    });
    await vi.waitFor(async () => expect((await site.machine(id))?.diskWipes).toBe(1), PATIENTLY);

    await follow(BACKUP);
    expect((await running.client.wait(joining.id)).status).toBe("succeeded");
    const later = await running.client.submit({
      kind: "configure",
      ...nodes,
      kubernetesConfig: { labels: { a: "b" } },
    });
    await running.client.wait(later.id);
    await follow(RESTORE);

    expect((await running.client.wait(joining.id)).status).toBe("succeeded");
    expect((await running.client.listEvents(joining.id)).items.map(({ type }) => type)).toContain("restarted");
    await expect(running.client.listEvents(later.id)).rejects.toMatchObject({ status: 404 });
    expect(await site.machine(id)).toMatchObject({ diskWipes: 1, node: { metadata: { labels: { a: "b" } } } });
    expect(statSync(join(site.folder, "muster-backup.tgz")).mode & 0o077).toBe(0);
  });
});
