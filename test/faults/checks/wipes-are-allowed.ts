import type { Trial } from "../trial.ts";
import { actsOf, askedFor, carrierOf, requestOf, rootOf } from "./evidence.ts";
import { repeatedSteps } from "./hosts.ts";
import { repeatedActs } from "./upkeep.ts";

export function* wipesAreAllowed(trial: Trial) {
  const { witness, simulator } = trial;
  yield* repeatedSteps(trial);
  yield* repeatedActs(trial);
  const calls = actsOf(trial, "attach", "detach").filter(({ machineId }) => trial.handedOver.has(machineId));
  for (const act of calls) {
    const { what, machineId, operationId, order } = act;
    const root = rootOf(trial, operationId);
    const machine = simulator.model.machines.get(machineId);
    const asked = askedFor(trial, root);
    const deed = `${operationId} sent ${machineId} its ${what}`;

    // No host has its disk erased, and nor has a machine that ACK detaches.
    const erases = !simulator.hosts.find(machineId) && (what === "attach" || machine?.cloud !== "ack");
    if (erases && !asked?.consents) yield `${deed} without consent`;
    if (what === "attach" && !act.before.isEligible) yield `${deed}, though it is not eligible`;
    const needsApproval = asked?.isDoubtful || witness.operations.get(root)?.events[0]?.status === "awaiting-approval";
    if (needsApproval && (trial.approvals.get(root) ?? Infinity) > order) yield `${deed} without approval`;

    // A move may attach twice: to the new pool, and back to the old. A detach that has failed erased nothing.
    const earlier = calls.filter(
      (other) => other.order < order && other.what === what && other.machineId === machineId,
    );
    const isRepeat = earlier.some((other) => other.operationId === operationId);
    if (isRepeat && (what === "attach" || act.before.member?.phase !== "failed")) yield `${deed} a second time`;
    const inFamily = earlier.filter((other) => rootOf(trial, other.operationId) === root).length;
    if (what === "attach" && inFamily >= (requestOf(trial, carrierOf(trial, operationId))?.kind === "move" ? 2 : 1))
      yield `${deed}, one more than ${root} allows`;
  }
}
