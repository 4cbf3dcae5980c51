import type { Trial } from "../trial.ts";
import { actsOf, attachBy, requestOf } from "./evidence.ts";

export function* undoIsConfined(trial: Trial) {
  for (const { operationId, machineId, before } of actsOf(trial, "detach")) {
    if (requestOf(trial, operationId)?.kind !== "join") continue;
    if (attachBy(trial, operationId, machineId)?.after.member?.id !== before.member?.id)
      yield `${operationId} detached ${machineId}, which it had not attached`;
  }
  for (const { operationId, machineId, before } of actsOf(trial, "delete-node")) {
    if (before.member) yield `${operationId} deleted the Node of ${machineId}, which is a member`;
  }

  const ordered = new Set(actsOf(trial, "buy").map(({ machineId }) => machineId));
  const bought = [...trial.simulator.model.machines.values()].filter(
    ({ id, bought, member }) => bought && member && member.pool.name !== "system" && !ordered.has(id),
  );
  const isAdmitted = trial.witness.reports.some(({ leftovers }) => leftovers?.[0]?.code === "pool-will-buy");
  // No undo is to blame if a pool replaces a machine that vanished, or a failed one that was to be kept.
  const kept = trial.witness.reports.filter(({ outcome }) => outcome === "kept").map(({ machineId }) => machineId);
  if (bought.length > new Set([...trial.vanished, ...kept]).size && !isAdmitted)
    yield `a pool bought ${bought.map(({ id }) => id).join(", ")}, and no leftover says so`;
}
