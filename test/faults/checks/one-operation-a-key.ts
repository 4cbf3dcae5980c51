import type { Trial } from "../trial.ts";

export function* oneOperationAKey(trial: Trial) {
  const known = new Set<string>();
  for (const asked of trial.asked) {
    const ids = trial.startedBy(asked).map(({ id }) => id);
    if (ids.length > 1 && !asked.isStanding) yield `${asked.key} started ${ids.join(" and ")}`;
    for (const id of ids) known.add(id);
  }
  for (const { id, ancestors } of trial.witness.operations.values())
    if (ancestors.length === 0 && !known.has(id)) yield `${id} answers to no key`;
}
