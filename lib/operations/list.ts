import type { Actor } from "../core/config/tokens.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Page } from "../core/ports/store.ts";
import { EVERY_OPERATION, type Operation, operationKey, operations } from "../core/records/operation.ts";
import type { Kind } from "../core/requests/request.ts";
import type { Status } from "../core/views/operation.ts";
import { operationIdOf } from "./accept.ts";
import { maySee } from "./access.ts";

/** Bounds the work of one call when a filter matches little. The page is then short, and has a `next`. */
const MAX_QUERIES = 10;

export interface OperationFilter {
  status?: Status;
  kind?: Kind;
  cluster?: string;
  idempotencyKey?: string;
  limit: number;
  next?: string;
}

/** Newest first. */
export async function listOperations(
  { store }: Dependencies,
  actor: Actor,
  filter: OperationFilter,
): Promise<Page<Operation>> {
  const { status, kind, cluster, limit } = filter;
  const matches = (operation: Operation): boolean =>
    maySee(actor, operation) &&
    (kind === undefined || operation.request.kind === kind) &&
    (cluster === undefined || operation.clusters.some(({ name, id }) => cluster === name || cluster === id));

  if (filter.idempotencyKey !== undefined) {
    const own = await store.get(operations, operationKey(operationIdOf(actor.name, filter.idempotencyKey)));
    return { items: own && matches(own) ? [own] : [] };
  }
  const items: Operation[] = [];
  let next = filter.next;
  for (let queries = 0; queries < MAX_QUERIES; queries++) {
    const query = { partition: status ?? EVERY_OPERATION, limit: limit - items.length, after: next, newestFirst: true };
    const page = await store.query(operations, status ? "status" : "timeline", query);
    items.push(...page.items.filter(matches));
    next = page.next;
    if (next === undefined || items.length === limit) break;
  }
  return { items, next };
}
