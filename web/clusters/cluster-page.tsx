import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { allItems, type ClusterView, type PoolView } from "../../lib/client/index.ts";
import { Badge } from "../parts/badge.tsx";
import { Empty, Loaded } from "../parts/loaded.tsx";
import { Page, Section } from "../parts/page.tsx";
import { Table } from "../parts/table.tsx";
import { linkTo } from "../route.ts";
import { useLoad } from "../use-load.ts";
import { useClusters } from "./cluster-list.tsx";
import { labelChips, taintChips } from "./labels.tsx";
import { Machines } from "./machines.tsx";
import { Nodes } from "./nodes.tsx";

function Pools({ pools }: { pools: PoolView[] }): VNode {
  if (pools.length === 0) return <Empty title="No pools" />;
  return (
    <Table
      class="inventory"
      items={pools}
      keyOf={({ id }) => id}
      columns={{
        Pool: ({ name, isDefault, groupType }) => (
          <>
            <strong>{name}</strong> <span class="muted small">{isDefault ? "default" : groupType}</span>
          </>
        ),
        Health: ({ health }) => <Badge state={health} />,
        Nodes: ({ size, desiredSize = size, autoscaling }) => (
          <>
            {desiredSize === size ? size : `${size} of ${desiredSize}`}{" "}
            <span class="muted small">{autoscaling && `autoscales from ${autoscaling.min} to ${autoscaling.max}`}</span>
          </>
        ),
        Labels: ({ labels }) => labelChips(labels),
        Taints: ({ taints }) => taintChips(taints),
      }}
    />
  );
}

function Inventory({ cluster: { name, type } }: { cluster: ClusterView }): VNode {
  const pools = useLoad(name, (client, options) => allItems((page) => client.listPools(name, page, options)));
  return (
    <>
      <Section title="Pools">
        <Loaded load={pools}>{(items) => <Pools pools={items} />}</Loaded>
      </Section>
      <Nodes cluster={name} hasKubernetes={type !== "emr"} />
      {type !== "emr" && <Machines cluster={name} pools={pools.data ?? []} />}
    </>
  );
}

/** Every look is a call to the cloud, so this page refreshes only when asked to. */
export function ClusterPage({ name }: { name: string }): VNode {
  const load = useClusters();
  const [refreshes, setRefreshes] = useState(0);
  const cluster = load.data?.find((each) => each.name === name);
  const refresh = (): void => {
    load.reload();
    setRefreshes(refreshes + 1);
  };
  return (
    <Page
      title={name}
      badge={cluster && <Badge state={cluster.health ?? "unreachable"} />}
      subtitle={cluster && [cluster.cloud, cluster.region, cluster.version].filter(Boolean).join(" · ")}
      actions={
        <>
          <a class="button" href={linkTo("operations", "", { cluster: name })}>
            Its operations
          </a>
          <button type="button" onClick={refresh}>
            Refresh
          </button>
        </>
      }
    >
      <Loaded load={load}>
        {() =>
          cluster ? (
            <Inventory key={refreshes} cluster={cluster} />
          ) : (
            <Empty title="No such cluster">It is not in the config, or this token may not use it.</Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
