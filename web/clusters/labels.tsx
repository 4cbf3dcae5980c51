import type { VNode } from "preact";
import type { PoolView } from "../../lib/client/index.ts";
import { Chips } from "../parts/chips.tsx";

/** Kubernetes and the clouds put a dozen of these on every node. */
const STOCK_KEY = /^([^/]+\.)?(kubernetes\.io|k8s\.io|volcengine\.com|alibabacloud\.com|cce\.io)\//;

export function labelChips(labels: Record<string, string>): VNode | undefined {
  const all = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  if (all.length === 0) return undefined;
  const stock = all.filter((label) => STOCK_KEY.test(label));
  const own = all.filter((label) => !STOCK_KEY.test(label));
  return (
    <>
      {own.length > 0 && <Chips texts={own} />}
      {stock.length > 0 && (
        <details class="small">
          <summary>{stock.length} standard</summary>
          <Chips texts={stock} />
        </details>
      )}
    </>
  );
}

export function taintChips(taints: PoolView["taints"]): VNode | undefined {
  if (taints.length === 0) return undefined;
  return <Chips texts={taints.map(({ key, value, effect }) => `${key}${value && `=${value}`}:${effect}`)} />;
}
