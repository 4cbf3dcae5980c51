import { Refusal } from "../../core/errors.ts";
import { taintIdentity } from "../../core/labels.ts";
import { afterChange, type NodeChange } from "../../core/node-change.ts";
import type { CloudTraits } from "../../core/ports/cloud-traits.ts";
import type { Pool } from "../../core/ports/inventory.ts";
import { isUnderDomain } from "../../core/reserved-keys.ts";

/** Refuses keys that the cloud owns, and would put back. */
export function checkCloudKeys({ product, reservedDomains, reservedKeys = [] }: CloudTraits, change: NodeChange): void {
  const named = [...change.labels, ...change.taints, ...(change.removeTaints ?? [])].map(({ key }) => key);
  const key = [...named, ...(change.removeLabels ?? [])].find(
    (each) => isUnderDomain(each, reservedDomains) || reservedKeys.includes(each),
  );
  if (key)
    throw new Refusal(
      "reserved-key",
      `The key ${key} belongs to ${product}, which would overwrite it. Choose another.`,
    );
}

/** Refuses a change to a label or taint that the pool sets and would put back. */
export function checkPoolKeys(pool: Pool, change: NodeChange): void {
  if (!pool.resetsOwnKeys) return;
  const after = afterChange(pool, change);
  const lost =
    pool.labels.find(({ key, value }) => !after.labels.some((label) => label.key === key && label.value === value)) ??
    pool.taints.find(
      (own) => !after.taints.some((t) => taintIdentity(t) === taintIdentity(own) && t.value === own.value),
    );
  if (!lost) return;
  const message = `The pool ${pool.name} sets ${lost.key} to "${lost.value}" and would put that back. Change it on the pool.`;
  throw new Refusal("pool-owns-key", message);
}
