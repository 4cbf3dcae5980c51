import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

export async function serveOnLoopback(listener?: RequestListener) {
  // On a busy machine, closing an idle connection races with its next request.
  const server = createServer({ keepAliveTimeout: 0 }, listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const close = async () => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
  return { port, url: `http://127.0.0.1:${port}`, close };
}

/** For programs that cannot be told to take any port. */
export async function freePorts(count: number) {
  const servers = await Promise.all(Array.from({ length: count }, () => serveOnLoopback()));
  await Promise.all(servers.map(({ close }) => close()));
  return servers.map(({ port }) => port);
}
