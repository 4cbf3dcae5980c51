import { fork } from "node:child_process";
import { once } from "node:events";
import pMap from "p-map";
import { startSimulatedSite } from "../test/support/processes.ts";
import { type Figure, percentile } from "./figures.ts";
import { joinRequest } from "./measure-join.ts";

const CLIENTS = 20;
const WARM_UP = 200;
const REQUESTS = 1000;

async function p99Of(url: string, token: string, instanceIds: string[]): Promise<number> {
  const post = async (id: string): Promise<number> => {
    const startedAt = performance.now();
    const body = JSON.stringify(joinRequest("vke-demo", [id]));
    const reply = await fetch(url, { method: "POST", body, headers: { authorization: `Bearer ${token}` } });
    const text = await reply.text();
    if (reply.status !== 202) throw new Error(`${url} answered ${reply.status}: ${text}`);
    return performance.now() - startedAt;
  };
  return percentile((await pMap(instanceIds, post, { concurrency: CLIENTS })).slice(WARM_UP), 0.99);
}

/** How long accepting takes on loopback, against a bare Hono route that does one put in the same store. */
export async function benchAccepting(): Promise<Figure[]> {
  const site = await startSimulatedSite(1);
  const server = fork(new URL("accepting-server.ts", import.meta.url), [site.folder]);
  try {
    const [url] = await once(server, "message");
    const { ids } = (await site.control("instances", { cluster: "vke-demo", count: WARM_UP + REQUESTS })) as {
      ids: string[];
    };
    const bare = await p99Of(`${url}/bare`, site.token, ids);
    const alone = await p99Of(`${url}/v1/operations`, site.token, ids);
    const embedded = await p99Of(`${(await site.serve()).url}/v1/operations`, site.token, ids);
    return [
      { measure: `a bare put, p99, ${CLIENTS} clients`, value: bare, unit: "ms" },
      { measure: "accepting, against that: the API alone", value: alone / bare, unit: "×", atMost: 4 },
      {
        measure: "accepting, against that: muster serve, which also runs every join",
        value: embedded / bare,
        unit: "×",
        atMost: 4,
      },
    ];
  } finally {
    server.kill();
    await site.stop();
  }
}
