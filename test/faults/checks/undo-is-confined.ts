import type { Trial } from "../trial.ts";
import { actsOf, attachBy, requestOf } from "./evidence.ts";
import { touchedBystanders } from "./hosts.ts";
import { strays } from "./sizes.ts";

export function* undoIsConfined(trial: Trial) {
  yield* touchedBystanders(trial);
  for (const { operationId, machineId, before } of actsOf(trial, "detach")) {
    if (requestOf(trial, operationId)?.kind !== "join") continue;
    if (attachBy(trial, operationId, machineId)?.after.member?.id !== before.member?.id)
      yield `${operationId} detached ${machineId}, which it had not attached`;
  }
  for (const { operationId, machineId, before } of actsOf(trial, "delete-node")) {
    if (before.member) yield `${operationId} deleted the Node of ${machineId}, which is a member`;
  }

  const { witness, simulator } = trial;
  const accountedFor = new Set(witness.reports.map(({ machineId }) => machineId));
  // The pools of a stack's own cluster buy what its template asks for. The sweep counts those machines.
  const machines = [...simulator.model.machines.values()].filter(({ cluster }) => trial.givenClusters.has(cluster.id));
  const bought = machines.filter(
    ({ id, bought, member }) => bought && member && member.pool.name !== "system" && !accountedFor.has(id),
  );
  const wanted = simulator.state().pools.filter(({ desired, size }) => desired > size);
  const isAdmitted = witness.reports.some(({ leftovers }) => leftovers?.[0]?.code === "pool-will-buy");
  if (isAdmitted || bought.length + wanted.length <= strays(trial).size) return;
  for (const { id } of bought) yield `a pool bought ${id}, and no leftover says so`;
  for (const { name } of wanted) yield `the pool ${name} is about to buy a machine, and no leftover says so`;
}
