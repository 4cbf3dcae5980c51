import type { VNode } from "preact";
import type { PoolView } from "../../lib/client/index.ts";

/** Kubernetes and the clouds put a dozen of these on every node. */
const STOCK_KEY = /^([^/]+\.)?(kubernetes\.io|k8s\.io|volcengine\.com|alibabacloud\.com|cce\.io)\//;

function chips(texts: string[]): VNode {
  return (
    <ul class="chips">
      {texts.map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}

export function labelChips(labels: Record<string, string>): VNode | undefined {
  const all = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  if (all.length === 0) return undefined;
  const stock = all.filter((label) => STOCK_KEY.test(label));
  const own = all.filter((label) => !STOCK_KEY.test(label));
  return (
    <>
      {own.length > 0 && chips(own)}
      {stock.length > 0 && (
        <details class="small">
          <summary>{stock.length} standard</summary>
          {chips(stock)}
        </details>
      )}
    </>
  );
}

export function taintChips(taints: PoolView["taints"]): VNode | undefined {
  if (taints.length === 0) return undefined;
  return chips(taints.map(({ key, value, effect }) => `${key}${value && `=${value}`}:${effect}`));
}
