import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { Unavailable } from "../../lib/core/errors.ts";
import type { HttpRequest, Transport } from "../../lib/core/ports/transport.ts";
import { addMachine, join, start } from "../support/scenario.ts";

const KEY = `whsec_${Buffer.alloc(32, "k").toString("base64")}`;

/** Two receivers that verify what they get. `flaky` answers as the test says, and `steady` always takes it. */
function setUp(flaky: (attempt: number) => number) {
  const deliveries: { to: string; id?: string; type: string; operationId: string; status?: number }[] = [];
  const to = (name: string) => deliveries.filter((delivery) => delivery.to === name);

  function receive({ url, headers, body = "" }: HttpRequest) {
    // The library refuses a timestamp that is far from its own clock.
    const now = vi.spyOn(Date, "now").mockReturnValue(harness.clock.now());
    try {
      const { type, data } = new Webhook(KEY).verify(body, headers) as {
        type: string;
        data: { operation: { id: string } };
      };
      const id = headers["webhook-id"];
      const name = new URL(url).pathname.slice(1);
      const status = name === "flaky" ? flaky(to(name).filter((earlier) => earlier.id === id).length + 1) : 204;
      deliveries.push({ to: name, id, type, operationId: data.operation.id, status });
      if (status === 0) throw new Unavailable("No answer");
      return { status, headers: {}, body: "" };
    } finally {
      now.mockRestore();
    }
  }

  const harness = start({
    secrets: { HOOK_KEY: KEY },
    config(config) {
      config.webhooks = ["flaky", "steady"].map((name) => ({
        name,
        url: `https://hooks.test/${name}`,
        secret: "HOOK_KEY",
      }));
    },
    parts({ transport }) {
      const routed: Transport = async (request) =>
        request.url.startsWith("https://hooks.test/") ? receive(request) : transport(request);
      return { transport: routed };
    },
  });
  const run = () => harness.run(join("vke-demo", [addMachine(harness, "vke-demo")]));
  return { harness, to, run };
}

const HOUR = 3600;

test("a receiver that fails gets the same message again until it takes it, and the others get it once", async () => {
  const { harness, to, run } = setUp((attempt) => [500, 0, 429][attempt - 1] ?? 200);
  const { id } = await run();
  await harness.wait(HOUR);

  expect(to("steady")).toMatchObject([
    { type: "operation.running", operationId: id },
    { type: "operation.succeeded", operationId: id },
  ]);
  for (const message of to("steady")) {
    const attempts = to("flaky").filter((delivery) => delivery.id === message.id);
    expect(attempts.map(({ status }) => status)).toEqual([500, 0, 429, 200]);
  }
  expect(JSON.stringify([harness.logs, harness.store.items(), [...harness.histories]])).not.toContain(KEY.slice(6));
});

test("a message that is owed survives a restart", async () => {
  let isUp = false;
  const { harness, to, run } = setUp(() => (isUp ? 200 : 503));
  await run();
  isUp = true;
  await harness.restart();
  await harness.wait(HOUR);

  const taken = to("flaky").filter(({ status }) => status === 200);
  expect(taken.map(({ type }) => type).sort()).toEqual(["operation.running", "operation.succeeded"]);
  expect(to("steady")).toHaveLength(2);
});

test("a receiver that never comes back does not hold the operation up, and is given up on", async () => {
  const { harness, to, run } = setUp(() => 503);
  expect((await run()).status).toBe("succeeded");
  await harness.wait(24 * HOUR);

  expect(to("flaky")).toHaveLength(2 * 15);
  const dropped = harness.logs.filter(({ message }) => message === "event not delivered");
  expect(dropped.map(({ details }) => details?.listeners)).toEqual([["webhook:flaky"], ["webhook:flaky"]]);
});
