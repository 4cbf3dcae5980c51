import { z } from "zod";
import { inParallel } from "../core/batches.ts";
import { Unavailable } from "../core/errors.ts";
import type { Collection, Key, Store } from "../core/ports/store.ts";
import { type Operation, operations } from "../core/records/operation.ts";
import { StoredRequest } from "../core/records/stored-input.ts";
import type { Request } from "../core/requests/request.ts";
import { hasEnded } from "../core/views/operation.ts";

// Every step reads its operation and many write it, so a request that names 1,000 nodes would cost the square of its
// size. But a request never changes. A long one therefore gets a record of its own, which a process reads once.

/** A write unit of DynamoDB's: about forty ids. */
const LONGEST_LIST_IN_OPERATION = 1024;
const MAX_REMEMBERED = 64;

const LongRequest = z.object({ id: z.string(), createdAt: z.number(), request: StoredRequest });
type LongRequest = z.infer<typeof LongRequest>;

/** An operation's id may be used again once it has expired. */
function keyOf({ id, createdAt }: LongRequest): Key {
  return { partition: id, sort: String(createdAt) };
}

const longRequests: Collection<LongRequest> = { name: "long-request", format: 1, schema: LongRequest, key: keyOf };

function isLong(request: Request): boolean {
  return JSON.stringify(Object.values(request).filter(Array.isArray)).length > LONGEST_LIST_IN_OPERATION;
}

function withEmptyLists(request: Request): Request {
  const lists = Object.entries(request).filter(([, value]) => Array.isArray(value));
  return { ...request, ...Object.fromEntries(lists.map(([field]) => [field, []])) };
}

function isOperation(collection: object, record: unknown): record is Operation {
  return collection === operations && record !== undefined;
}

/** The same store, to those who use it: an operation always has its whole request. */
export function withLongRequestsApart(store: Store): Store {
  const remembered = new Map<string, Request>();

  async function requestOf(operation: Operation): Promise<Request> {
    const name = `${operation.id} ${operation.createdAt}`;
    const request = remembered.get(name) ?? (await store.get(longRequests, keyOf(operation)))?.request;
    // An operation that expires loses its targets, then this, and then its own record.
    if (!request && hasEnded(operation.status)) return operation.request;
    if (!request) throw new Unavailable(`The store has lost the request of ${operation.id}`);
    remembered.set(name, request);
    for (const oldest of [...remembered.keys()].slice(0, -MAX_REMEMBERED)) remembered.delete(oldest);
    return request;
  }

  async function whole<R>(collection: object, record: R): Promise<R> {
    if (!isOperation(collection, record) || !record.isRequestApart) return record;
    return { ...record, request: await requestOf(record) };
  }

  return {
    get: async (collection, key) => whole(collection, await store.get(collection, key)),
    list: (collection, partition, range) => store.list(collection, partition, range),
    // Accepting stays one put. The request moves out with the first write after it.
    create: (collection, record) => store.create(collection, record),
    async replace(collection, record) {
      if (!isOperation(collection, record)) return store.replace(collection, record);
      const { id, createdAt, request, status, isRequestApart } = record;
      if (!isRequestApart) {
        if (hasEnded(status) || !isLong(request)) return store.replace(collection, record);
        await store.create(longRequests, { id, createdAt, request });
      }
      const short = { ...record, request: withEmptyLists(request), isRequestApart: true };
      return { ...(await store.replace(collection, short)), request };
    },
    async delete(collection, record) {
      // A move that was cut short leaves the request in both records.
      const apart = isOperation(collection, record) && (record.isRequestApart || isLong(record.request));
      const stored = apart && (await store.get(longRequests, keyOf(record)));
      if (stored) await store.delete(longRequests, stored);
      await store.delete(collection, record);
    },
    async query(collection, index, query) {
      const page = await store.query(collection, index, query);
      return { ...page, items: await inParallel(page.items, (item) => whole(collection, item)) };
    },
  };
}
