import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { allItems, type MachineView, type PoolView } from "../../lib/client/index.ts";
import { counted } from "../../lib/client/phrases.ts";
import { Empty, Loaded } from "../parts/loaded.tsx";
import { Section } from "../parts/page.tsx";
import { Table } from "../parts/table.tsx";
import { useSession } from "../session.ts";
import { useLoad } from "../use-load.ts";
import { JoinDialog } from "./join-dialog.tsx";

export function Machines({ cluster, pools }: { cluster: string; pools: PoolView[] }): VNode {
  const { mayOperate } = useSession();
  const [chosen, setChosen] = useState<string[]>([]);
  const [isJoining, setJoining] = useState(false);
  const load = useLoad(cluster, (client, options) =>
    allItems((page) => client.listMachines(cluster, { ...page, limit: 1000 }, options)),
  );
  const machines = (load.data ?? []).toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const free = machines.filter(({ canJoin }) => canJoin);
  const others = machines.filter(({ canJoin }) => !canJoin);
  const toggle = (id: string): void =>
    setChosen(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);

  const machineCell = ({ id, name }: MachineView): VNode => (
    <label class="choice">
      <input
        type="checkbox"
        hidden={!mayOperate}
        disabled={!mayOperate}
        checked={chosen.includes(id)}
        onChange={() => toggle(id)}
      />
      <span>
        <strong>{name}</strong> <span class="mono muted">{id}</span>
      </span>
    </label>
  );
  const joinButton = mayOperate && (
    <button type="button" class="primary" disabled={chosen.length === 0} onClick={() => setJoining(true)}>
      {chosen.length > 0 ? `Join ${counted(chosen.length, "machine")}…` : "Tick machines to join"}
    </button>
  );
  return (
    <Section title="Machines that could join" aside={free.length > 0 && joinButton}>
      <Loaded load={load}>
        {() =>
          free.length === 0 ? (
            <Empty title="No machine could join now">
              Only machines that match the cluster's <code>eligible</code> setting are offered.
            </Empty>
          ) : (
            <Table
              items={free}
              keyOf={({ id }) => id}
              columns={{
                Machine: machineCell,
                Type: ({ instanceType }) => instanceType,
                Zone: ({ zoneId }) => zoneId,
                Address: ({ privateIp }) => privateIp,
                Billing: ({ billing }) => billing,
              }}
            />
          )
        }
      </Loaded>
      {others.length > 0 && (
        <details>
          <summary>{counted(others.length, "eligible machine")} cannot join now</summary>
          <Table
            items={others}
            keyOf={({ id }) => id}
            columns={{ Machine: ({ id }) => <code>{id}</code>, Why: ({ error }) => error?.message }}
          />
        </details>
      )}
      {isJoining && <JoinDialog cluster={cluster} pools={pools} machines={chosen} onClose={() => setJoining(false)} />}
    </Section>
  );
}
