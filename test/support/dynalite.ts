import { once } from "node:events";
import type { AddressInfo } from "node:net";
import dynalite from "dynalite";
import { createTable, localDynamoClient } from "../../lib/adapters/store/table.ts";

/** An in-memory dynalite on loopback, with Muster's table. */
export async function startDynalite() {
  const server = dynalite({ createTableMs: 0 }).listen(0, "127.0.0.1");
  server.keepAliveTimeout = 0;
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = localDynamoClient(url);
  const table = "muster";
  await createTable(client, table);
  const stop = async () => {
    client.destroy();
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  };
  return { url, client, table, stop };
}
