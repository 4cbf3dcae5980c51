import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { allItems, hasEnded, type OperationView } from "../../lib/client/index.ts";
import { Loaded } from "../parts/loaded.tsx";
import { Table } from "../parts/table.tsx";
import { useLoad } from "../use-load.ts";

function EventTable({ operation: { id, status } }: { operation: OperationView }): VNode {
  const load = useLoad(
    status,
    (client, options) => allItems((page) => client.listEvents(id, { ...page, limit: 5000 }, options)),
    () => (hasEnded(status) ? undefined : 5000),
  );
  return (
    <Loaded load={load}>
      {(events) => (
        <Table
          class="events"
          items={events.toReversed()}
          keyOf={(_, index) => events.length - index}
          columns={{
            Time: ({ at }) => <time dateTime={at}>{new Date(at).toLocaleString("en-GB")}</time>,
            Event: ({ message }) => message,
          }}
        />
      )}
    </Loaded>
  );
}

/** Newest first, and loaded only while open. */
export function Events({ operation }: { operation: OperationView }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Events</summary>
      {isOpen && <EventTable operation={operation} />}
    </details>
  );
}
