import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { messageOf, Problem } from "../lib/core/errors.ts";

/** How long a request under way may take to finish, once the service is stopping. */
const GRACE_MILLISECONDS = 5000;

export interface HttpServer {
  url: string;
  close(): Promise<void>;
}

/** The listener's own request only looks like one, so `new Request(it)` throws, as it is used on a body of no stated length. */
function standardRequest({ url, method, headers, body, signal }: Request): Request {
  return new Request(url, { method, headers, body, signal, duplex: "half" });
}

export async function listen(
  host: string,
  port: number,
  answer: (request: Request) => Promise<Response>,
): Promise<HttpServer> {
  const listener = getRequestListener((request) => answer(standardRequest(request)), { overrideGlobalObjects: false });
  const server = createServer(listener);
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new Problem(
      409,
      "cannot-listen",
      `Cannot listen there; choose another --port or --host (${messageOf(error)})`,
    );
  }
  // Only a server on a Unix socket has an address of another form.
  const address = server.address() as AddressInfo;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${address.port}`,
    async close() {
      const impatience = setTimeout(() => server.closeAllConnections(), GRACE_MILLISECONDS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(impatience);
    },
  };
}
