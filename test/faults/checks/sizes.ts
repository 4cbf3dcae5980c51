import type { Trial } from "../trial.ts";

/** What may change a pool's size behind Muster's back: a machine that vanished, or a failed one that was kept. */
export function strays({ vanished, witness }: Trial) {
  const kept = witness.reports.filter(({ outcome }) => outcome === "kept").map(({ machineId }) => machineId);
  return new Set([...vanished, ...kept]);
}

export function* untrueSizes(trial: Trial) {
  for (const { id, status, request } of trial.witness.operations.values()) {
    if (request.kind !== "scale" || status !== "succeeded" || strays(trial).size > 0) continue;
    const size = trial.witness.sizes.get(id);
    if (size !== (request.size ?? size)) yield `${id} succeeded with ${size} nodes, not ${request.size}`;
    const changes = trial.witness.reports.filter(
      (report) => report.operationId === id && report.outcome === "succeeded",
    );
    if (changes.length > Math.abs(request.by ?? changes.length)) yield `${id} changed more than ${request.by} nodes`;
  }
}
