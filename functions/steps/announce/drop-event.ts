import type { Dependencies } from "../../../lib/core/ports/dependencies.ts";
import { changeDelivery, readDelivery } from "./delivery.ts";

/** Stops owing an event to a listener that has been down for all the retries. The operation's own record keeps it. */
export async function dropEvent(deps: Dependencies, input: unknown): Promise<object> {
  const { operation, sequence, state } = await readDelivery(deps, input);
  const delivery = operation?.events[sequence]?.delivery;
  if (!operation || !delivery) return state;
  const listeners = deps.listeners.map(({ name }) => name).filter((name) => !delivery.heardBy.includes(name));
  deps.log.error("event not delivered", { operationId: operation.id, sequence, listeners });
  await changeDelivery(deps, operation, sequence, undefined);
  return state;
}
