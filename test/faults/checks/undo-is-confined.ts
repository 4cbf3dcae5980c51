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

  // A pool replaces a member that vanishes, whatever Muster does.
  const ordered = new Set(actsOf(trial, "buy").map(({ machineId }) => machineId));
  const bought = [...trial.simulator.model.machines.values()].filter(
    ({ id, bought, member }) => bought && member && member.pool.name !== "system" && !ordered.has(id),
  );
  const isAdmitted = trial.witness.reports.some(({ leftovers }) => leftovers?.[0]?.code === "pool-will-buy");
  if (bought.length > trial.vanished.size && !isAdmitted)
    yield `a pool bought ${bought.map(({ id }) => id).join(", ")}, and no leftover says so`;
}
