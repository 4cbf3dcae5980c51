import type { NodeView, PoolView } from "../views/inventory.ts";
import type { OperationSummary } from "../views/operation.ts";
import { counted, titleOf } from "../views/phrases.ts";
import { type ChatMessage, compose } from "./message.ts";

// A line for each item, and no columns: a table does not survive a phone's width.

function row(...cells: (string | false | undefined)[]): string {
  return `• ${cells.filter(Boolean).join(" · ")}`;
}

export function nodesMessage(place: string, total: number, shown: NodeView[]): ChatMessage {
  const rows = shown.map(({ instanceId, nodeName, pool, status, kubernetes }) => {
    const readiness = kubernetes ? `${kubernetes.ready ? "" : "Not"}Ready` : "unregistered";
    return row(instanceId, nodeName, pool, status.phase, readiness, kubernetes?.cordoned && "cordoned");
  });
  const rest = total > shown.length && `… and ${total - shown.length} more. Name a pool, or add --selector.`;
  return compose("neutral", `${place}: ${counted(total, "node")}`, [...rows, rest]);
}

export function poolsMessage(cluster: string, pools: PoolView[]): ChatMessage {
  const rows = pools.map(({ name, size, desiredSize = size, autoscaling, health, cloudState }) =>
    row(
      name,
      counted(size, "node"),
      desiredSize !== size && `wants ${desiredSize}`,
      autoscaling && `autoscales ${autoscaling.min} to ${autoscaling.max}`,
      health !== "ready" && cloudState,
    ),
  );
  return compose("neutral", `${cluster}: ${counted(pools.length, "pool")}`, rows);
}

export function operationsMessage(operations: OperationSummary[]): ChatMessage {
  const rows = operations.map((operation) => row(operation.id, titleOf(operation), operation.status, operation.actor));
  return compose("neutral", rows.length > 0 ? "The latest operations" : "There are no operations yet", rows);
}
