import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { allItems, type DriftView, type NodeView } from "../../lib/client/index.ts";
import { Badge } from "../parts/badge.tsx";
import { Empty, Loaded } from "../parts/loaded.tsx";
import { Failed } from "../parts/notice.tsx";
import { Section } from "../parts/page.tsx";
import { Table } from "../parts/table.tsx";
import { useLoad } from "../use-load.ts";
import { labelChips, taintChips } from "./labels.tsx";

function stateOfNode({ status: { phase }, kubernetes }: NodeView, hasKubernetes: boolean): string {
  if (phase !== "Running") return phase.toLowerCase();
  return hasKubernetes && !kubernetes?.ready ? "not-ready" : "ready";
}

function matches({ instanceId, name, nodeName, pool, kubernetes }: NodeView, search: string): boolean {
  const labels = Object.entries(kubernetes?.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [instanceId, name, nodeName, pool, ...labels].some((text) => text?.toLowerCase().includes(search));
}

interface NodeTableProps {
  nodes: NodeView[];
  drift: DriftView[];
  hasKubernetes: boolean;
}

function NodeTable({ nodes, drift, hasKubernetes }: NodeTableProps): VNode {
  const drifted = new Set(drift.map(({ instanceId }) => instanceId));
  return (
    <Table
      class="inventory"
      items={nodes.toSorted((a, b) => (a.pool ?? "").localeCompare(b.pool ?? ""))}
      keyOf={({ importId }) => importId}
      columns={{
        Node: ({ nodeName, name, instanceId }) => (
          <>
            <strong>{nodeName ?? name}</strong>
            {instanceId !== (nodeName ?? name) && <p class="mono muted">{instanceId}</p>}
          </>
        ),
        Pool: ({ pool, nodePoolId }) => pool ?? nodePoolId,
        State: (node) => (
          <>
            <Badge state={stateOfNode(node, hasKubernetes)} /> {node.kubernetes?.cordoned && <Badge state="cordoned" />}{" "}
            {drifted.has(node.instanceId) && <Badge state="drifted" />}
            {node.status.reason && <p class="small muted">{node.status.reason}</p>}
          </>
        ),
        Labels: ({ kubernetes }) => labelChips(kubernetes?.labels ?? {}),
        Taints: ({ kubernetes }) => taintChips(kubernetes?.taints ?? []),
      }}
    />
  );
}

export function Nodes({ cluster, hasKubernetes }: { cluster: string; hasKubernetes: boolean }): VNode {
  const [search, setSearch] = useState("");
  const nodes = useLoad(cluster, (client, options) =>
    allItems((page) => client.listNodes(cluster, { ...page, limit: 1000 }, options)),
  );
  const drift = useLoad(cluster, async (client, options) =>
    hasKubernetes ? allItems((page) => client.listDrift(cluster, { ...page, limit: 1000 }, options)) : [],
  );
  const searchBox = (
    <input
      type="search"
      aria-label="Find nodes"
      placeholder="Name, pool or label"
      onInput={(event) => setSearch(event.currentTarget.value.trim().toLowerCase())}
    />
  );
  return (
    <>
      {drift.error !== undefined && <Failed error={drift.error} title="Drift is unknown" onRetry={drift.reload} />}
      {drift.data && drift.data.length > 0 && (
        <Section title="Drift">
          <Table
            items={drift.data}
            keyOf={({ type, nodeName }) => type + nodeName}
            columns={{
              Node: ({ nodeName }) => <strong>{nodeName}</strong>,
              Kind: ({ type }) => <Badge state={type} tone="caution" />,
              Difference: ({ message }) => message,
            }}
          />
        </Section>
      )}
      <Section title="Nodes" aside={searchBox}>
        <Loaded load={nodes}>
          {(all) => {
            const found = all.filter((node) => matches(node, search));
            if (found.length === 0) return <Empty title={all.length > 0 ? "No node matches" : "No nodes"} />;
            return <NodeTable nodes={found} drift={drift.data ?? []} hasKubernetes={hasKubernetes} />;
          }}
        </Loaded>
      </Section>
    </>
  );
}
