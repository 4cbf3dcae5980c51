import { messageOf } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { OperationEvent, OperationRecord } from "../core/records/operation.ts";
import type { Status } from "../core/views/operation.ts";

type Details = Pick<OperationEvent, "message" | "actor" | "source">;

/** Changes the status and records the event that listeners are owed, so that one write holds both. */
export function withStatus<O extends OperationRecord>(
  deps: Dependencies,
  operation: O,
  status: Status,
  details: Details,
): O {
  const delivery = deps.listeners.length > 0 ? { heardBy: [], attempt: 1 } : undefined;
  const event: OperationEvent = { at: deps.clock.now(), type: "status", status, ...details, delivery };
  return { ...operation, status, events: [...operation.events, event] };
}

export function announcementName(operationId: string, sequence: number, attempt: number): string {
  return `${operationId}-event-${sequence}-${attempt}`;
}

/** Starts the delivery of each event that is still owed. If that fails, the tick does it. */
export async function announce(deps: Dependencies, { id, events }: OperationRecord): Promise<void> {
  for (const [sequence, { delivery }] of events.entries()) {
    if (!delivery) continue;
    try {
      await deps.engine.start("announce", announcementName(id, sequence, delivery.attempt), {
        operationId: id,
        sequence,
      });
    } catch (error) {
      deps.log.warn("announcement not started", { operationId: id, error: messageOf(error) });
    }
  }
}
