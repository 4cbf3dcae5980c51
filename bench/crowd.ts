import type { Definitions } from "../lib/core/asl.ts";
import { Harness } from "../test/support/harness.ts";
import type { Figure } from "./figures.ts";
import { joinRequest } from "./measure-join.ts";
import { Meter } from "./meter.ts";

const OPERATIONS = 200;
const CALLS_PER_SECOND = 10;

/** Many joins of one machine each, accepted in the same instant, in one process, on an account with a rate limit. */
export async function benchCrowd(definitions: Definitions): Promise<Figure[]> {
  const cluster = "vke-demo";
  const muster = new Harness(definitions, { rateLimit: CALLS_PER_SECOND, ...new Meter().options });
  const { simulator, api, engine } = muster;
  const ids = simulator.addInstances({ cluster, count: OPERATIONS });
  const headers = { authorization: `Bearer ${simulator.token}` };
  const startedAt = muster.clock.now();

  const submit = (id: string): unknown =>
    api.request("/v1/operations", { method: "POST", headers, body: JSON.stringify(joinRequest(cluster, [id])) });
  await muster.settle(Promise.all(ids.map(submit)));
  await muster.until(() => engine.runningNames.length === 0, 6 * 3600);

  const { cloudCalls, throttledCalls } = simulator.state();
  const failed = ids
    .map((id) => simulator.instance(id))
    .filter(({ releasedAt, diskWipes }) => releasedAt === null || diskWipes !== 1);
  const title = `${OPERATIONS} joins at once, at ${CALLS_PER_SECOND} calls a second`;
  return [
    { measure: `${title}: did not succeed`, value: failed.length, atMost: 0 },
    { measure: `${title}: calls throttled`, value: (100 * throttledCalls) / cloudCalls, unit: "%", atMost: 10 },
    { measure: `${title}: all done in`, value: muster.clock.secondsSince(startedAt), unit: "s" },
  ];
}
