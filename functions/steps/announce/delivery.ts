import { z } from "zod";
import type { Dependencies } from "../../../lib/core/ports/dependencies.ts";
import { type Operation, type OperationEvent, operationKey, operations } from "../../../lib/core/records/operation.ts";
import { StepEvent } from "../../../lib/core/workflow.ts";
import { changeOperation } from "../../../lib/operations/records.ts";

const DeliveryState = z.object({ operationId: z.string(), sequence: z.int() });

interface Delivery {
  state: z.infer<typeof DeliveryState>;
  operation: Operation | undefined;
  sequence: number;
}

export async function readDelivery({ store }: Dependencies, input: unknown): Promise<Delivery> {
  const state = DeliveryState.parse(StepEvent.parse(input).state);
  return { state, sequence: state.sequence, operation: await store.get(operations, operationKey(state.operationId)) };
}

/** An event that is no longer owed stays that way. */
export function changeDelivery(
  { store }: Dependencies,
  operation: Operation,
  sequence: number,
  delivery: OperationEvent["delivery"],
): Promise<Operation> {
  return changeOperation(store, operation, (current) => {
    const event = current.events[sequence];
    return event?.delivery ? { ...current, events: current.events.with(sequence, { ...event, delivery }) } : current;
  });
}
