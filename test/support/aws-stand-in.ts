import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { CLIENT_SETTINGS } from "../../lib/adapters/aws/client-settings.ts";
import { serveOnLoopback } from "./loopback.ts";

type Input = Record<string, unknown>;

/** What a stand-in's action throws to answer with one of the service's errors. */
export class AwsFault extends Error {
  constructor(
    readonly type: string,
    message = type,
    readonly status = 400,
  ) {
    super(message);
  }
}

/** Serves these actions on loopback in the AWS JSON protocol, until the test ends. */
export async function awsStandIn(actions: Record<string, (input: Input) => object>) {
  const calls: { action: string; input: Input }[] = [];
  const { url: endpoint, close } = await serveOnLoopback(async (request, response) => {
    const action = String(request.headers["x-amz-target"]).replace(/.*\./, "");
    const input = (await json(request)) as Input;
    calls.push({ action, input });
    try {
      const answer = actions[action];
      if (!answer) throw new AwsFault("UnknownOperationException");
      response.end(JSON.stringify(answer(input)));
    } catch (error) {
      if (!(error instanceof AwsFault)) return void response.destroy();
      response.writeHead(error.status).end(JSON.stringify({ __type: error.type, message: error.message }));
    }
  });
  onTestFinished(close);
  return { calls, endpoint, settings: { ...CLIENT_SETTINGS, endpoint } };
}
