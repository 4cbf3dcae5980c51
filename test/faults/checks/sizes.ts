import type { Trial } from "../trial.ts";
import { actsOf, lineOf } from "./evidence.ts";

/** What may change a pool's size behind Muster's back: a machine that vanished, or a failed one that was kept. */
export function strays({ vanished, witness }: Trial) {
  const kept = witness.reports.filter(({ outcome }) => outcome === "kept").map(({ machineId }) => machineId);
  return new Set([...vanished, ...kept]);
}

export function* untrueSizes(trial: Trial) {
  for (const { id, status, request } of trial.witness.operations.values()) {
    if (request.kind !== "scale") continue;
    const minimum = trial.witness.minimums.get(id);
    if (minimum !== undefined && actsOf(trial, "detach").some((act) => lineOf(trial, act.operationId).includes(id)))
      yield `${id} removed a node from under an autoscaler`;
    if (status !== "succeeded") continue;
    if (minimum !== undefined && minimum !== (request.size ?? minimum))
      yield `${id} succeeded with a minimum of ${minimum}, not ${request.size}`;

    if (strays(trial).size > 0) continue;
    const size = trial.witness.sizes.get(id);
    // Under an autoscaler, a size is a minimum.
    const isRight = minimum === undefined ? size === (request.size ?? size) : (size ?? 0) >= minimum;
    if (!isRight) yield `${id} succeeded with ${size} nodes, not ${request.size ?? minimum}`;
    const changes = trial.witness.reports.filter(
      (report) => report.operationId === id && report.outcome === "succeeded",
    );
    if (changes.length > Math.abs(request.by ?? changes.length)) yield `${id} changed more than ${request.by} nodes`;
  }
}
