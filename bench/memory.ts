import { readFile } from "node:fs/promises";
import type { RequestInput } from "../lib/client/index.ts";
import { startSimulatedSite } from "../test/support/processes.ts";
import type { Figure } from "./figures.ts";
import { joinRequest } from "./measure-join.ts";

const NODES = 1000;
const SPEED = 5;

/** The built `muster serve`, in a process of its own, joining through real sockets while a client follows. Linux only. */
export async function benchMemory(): Promise<Figure[]> {
  const site = await startSimulatedSite(SPEED);
  try {
    const { service, client } = await site.serve();
    const { ids } = (await site.control("instances", { cluster: "vke-demo", count: NODES })) as { ids: string[] };
    const { id } = await client.submit(joinRequest("vke-demo", ids) as RequestInput);
    const { status } = await client.wait(id);
    if (status !== "succeeded") throw new Error(`The join of ${NODES} ended ${status}`);
    const kilobytes = /VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${service.child.pid}/status`, "utf8"))?.[1];
    return [
      {
        measure: `peak memory of muster serve, joining ${NODES}`,
        value: (Number(kilobytes) * 1024) / 1e6,
        unit: "MB",
        atMost: 400,
      },
    ];
  } finally {
    await site.stop();
  }
}
