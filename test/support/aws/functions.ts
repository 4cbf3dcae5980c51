import { once } from "node:events";
import { json } from "node:stream/consumers";
import { MessageChannel, Worker } from "node:worker_threads";
import { serveOnLoopback } from "../loopback.ts";
import type { SynthesizedStack } from "./synthesized.ts";

const RUNTIME = `
const { parentPort, workerData } = require("node:worker_threads");
const bundle = import(workerData);
parentPort.on("message", async ({ event, port }) => {
  try {
    const { handler } = await bundle;
    port.postMessage({ result: JSON.stringify((await handler(event, { awsRequestId: "request" })) ?? null) });
  } catch (error) {
    port.postMessage({ error: { errorType: error.name, errorMessage: error.message } });
  }
});`;

/** Runs each function of the stack, from its staged asset and with only its own environment, in a thread of its own. */
export class Functions {
  endpoint = "";
  /** May throw or reject, to make an invocation fail before it starts. */
  beforeStep: (step: string, event: unknown) => unknown = () => {};
  private readonly workers = new Map<string, Worker>();

  constructor(private readonly stack: SynthesizedStack) {}

  idOf(name: string) {
    return (
      this.stack.all("AWS::Lambda::Function").find(({ Description }) => Description.endsWith(`: ${name}`))?.id ?? name
    );
  }

  async invoke(id: string, event: unknown): Promise<{ result?: string; error?: object }> {
    const { port1, port2 } = new MessageChannel();
    this.workerOf(id).postMessage({ event, port: port2 }, [port2]);
    const [reply] = await once(port1, "message");
    port1.close();
    return reply;
  }

  /** Lambda's Invoke API, for the state machines. */
  serve() {
    return serveOnLoopback(async (request, response) => {
      const id = decodeURIComponent(request.url?.split("/")[3] ?? "").replace(/.*:/, "");
      const event = await json(request);
      const { result, error } = await Promise.resolve()
        .then(() => this.beforeStep(this.definitionOf(id).Environment.Variables.MUSTER_STEP, event))
        .then(
          () => this.invoke(id, event),
          ({ name, message }) => ({ error: { errorType: name, errorMessage: message } }),
        );
      response
        .writeHead(200, error ? { "x-amz-function-error": "Unhandled" } : {})
        .end(result ?? JSON.stringify(error));
    });
  }

  async stop() {
    await Promise.all([...this.workers.values()].map((worker) => worker.terminate()));
  }

  private definitionOf(id: string) {
    return this.stack.all("AWS::Lambda::Function").find((each) => each.id === id);
  }

  private workerOf(id: string) {
    const { stack } = this;
    const running = this.workers.get(id);
    if (running) return running;
    const { Code, Environment } = this.definitionOf(id);
    const [layer] = stack.all("AWS::Lambda::LayerVersion");
    const own = Object.fromEntries(
      Object.entries(Environment.Variables).map(([name, value]) => [name, stack.name(value)]),
    );
    const env = {
      ...own,
      MUSTER_CONFIG: stack.assetFile(layer.Content, own.MUSTER_CONFIG.replace("/opt/", "")),
      AWS_REGION: "us-east-1",
      AWS_ACCESS_KEY_ID: id,
      AWS_SECRET_ACCESS_KEY: "testing",
      AWS_ENDPOINT_URL: this.endpoint,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_CONFIG_FILE: "/dev/null",
      AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      POWERTOOLS_LOG_LEVEL: "ERROR",
    };
    const worker = new Worker(RUNTIME, {
      eval: true,
      env,
      execArgv: [],
      workerData: stack.assetFile(Code, "index.mjs"),
    });
    this.workers.set(id, worker);
    return worker;
  }
}
