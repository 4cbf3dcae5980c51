import type { IncomingMessage, ServerResponse } from "node:http";
import dynalite from "dynalite";
import inject from "light-my-request";
import { DynamoStore } from "../lib/adapters/store/dynamo-store.ts";
import { createTable, localDynamoClient } from "../lib/adapters/store/table.ts";
import type { Store } from "../lib/core/ports/store.ts";
import { logSync } from "./log-sync.ts";

const TABLE = "muster";
const READ = /\.(GetItem|Query)$/;

/**
 * The production store on dynalite, in this folder. dynalite checks no credentials, so it is given no port or socket:
 * the SDK's requests are handed to it inside the process. Each write is on disk before it is acknowledged, which
 * leaves nothing to close.
 */
export async function openDiskStore(path: string): Promise<Store> {
  const server = dynalite({ path, createTableMs: 0 });
  const sync = logSync(path);
  const dispatch = (request: IncomingMessage, response: ServerResponse): void =>
    void server.emit("request", request, response);
  const handle = async (request: { headers: Record<string, string>; body: Uint8Array }): Promise<object> => {
    const payload = Buffer.copyBytesFrom(request.body);
    const reply = await inject(dispatch, {
      method: "POST",
      url: "/",
      headers: request.headers,
      payload,
      validate: false,
    });
    if (!READ.test(request.headers["x-amz-target"] ?? "")) await sync();
    return { response: { statusCode: reply.statusCode, headers: {}, body: reply.rawPayload } };
  };
  const client = localDynamoClient("http://127.0.0.1", { requestHandler: { handle } });
  await createTable(client, TABLE);
  return new DynamoStore(client, TABLE);
}
