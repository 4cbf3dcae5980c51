import type { Trial } from "../trial.ts";

export function* oneOperationAKey({ asked, witness }: Trial) {
  for (const { key, ids } of asked) if (new Set(ids).size > 1) yield `${key} started ${ids.join(" and ")}`;
  const known = new Set(asked.flatMap(({ ids }) => ids));
  for (const { id, ancestors, source } of witness.operations.values()) {
    if (source === "api" && ancestors.length === 0 && !known.has(id)) yield `${id} answers to no key`;
  }
}
