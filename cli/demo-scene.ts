import { MusterClient } from "../lib/client/index.ts";
import type { Sandbox } from "./launch.ts";

// What `muster serve --demo` starts with, so that the console has something to show and to approve.

const GPU_MACHINES = 8;

/** The commands that the demo suggests stay under this rule, and the join that `ci` asks for does not. */
export const LARGE_JOINS = { kinds: ["join"], minNodes: GPU_MACHINES, expiresAfterMinutes: 30 * 24 * 60 };

export async function setScene({ url, simulation: { simulator, colleagueToken } }: Sandbox): Promise<void> {
  const ci = new MusterClient({ url, token: colleagueToken });
  const instanceIds = Array.from({ length: GPU_MACHINES }, (_, index) =>
    simulator.addInstances({ cluster: "ack-demo", name: `gpu-${index + 1}`, gpus: 1 }),
  ).flat();
  await ci.submit({
    kind: "join",
    clusterId: "ack-demo",
    nodePoolId: "workers",
    instanceIds,
    confirmDiskWipe: true,
    kubernetesConfig: { labels: { team: "ml" }, taints: ["gpu=a10:NoSchedule"] },
  });
  await ci.schedules.save("office-hours", {
    clusterId: "cce-demo",
    nodePoolId: "workers",
    timezone: "Asia/Shanghai",
    rules: [
      { cron: "0 8 * * MON-FRI", size: 6 },
      { cron: "0 20 * * *", size: 2 },
    ],
    buy: true,
  });
}
