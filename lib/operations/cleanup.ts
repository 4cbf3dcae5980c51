import { Problem } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Operation } from "../core/records/operation.ts";
import type { CleanupAgreement } from "../core/requests/agreement.ts";
import { doesDamage } from "../core/views/phrases.ts";
import { type Command, readForCommand } from "./cancel.ts";
import { planCleanup } from "./damage/plans.ts";
import { startExecution, withNextEpoch } from "./lifecycle.ts";
import { requireSamePlan } from "./plan.ts";
import { changeOperation, publishEvents, signed, withStatus } from "./records.ts";
import { requireConfirmedStore } from "./restore.ts";

/**
 * Runs the same operation on from where it stopped, so that its machines stay locked throughout.
 * Does nothing unless it needs attention.
 */
export async function reopen(
  deps: Dependencies,
  operation: Operation,
  by: Pick<Command, "actor" | "source"> & Pick<CleanupAgreement, "reason" | "unreachable">,
): Promise<Operation> {
  await requireConfirmedStore(deps);
  const details = { message: signed("Cleanup requested", by), actor: by.actor.name, source: by.source };
  const reopened = await changeOperation(deps.store, operation, (current) => {
    if (current.status !== "needs-attention") return current;
    const next = withNextEpoch(deps, current);
    return {
      ...withStatus(deps, next, "running", details),
      endedAt: undefined,
      outcomes: undefined,
      destroyedCount: undefined,
      execution: { ...next.execution, stalls: 0 },
      // A cleanup sees to machines. It never takes a resize up again, so a size that was missed stays missed.
      work: {
        ...next.work,
        turn: next.work.turn + 1,
        stage: "reopened",
        error: next.work.resize && next.work.error,
        givingUp: undefined,
        unreachable: by.unreachable,
        blockedSince: undefined,
      },
    };
  });
  if (reopened.status === "running") await Promise.all([startExecution(deps, reopened), publishEvents(deps, reopened)]);
  return reopened;
}

/** A cleanup that is under way may be asked for again. */
export function requireLeftovers({ id, status, events }: Operation): void {
  const isUnderWay = status === "running" && events.some((event) => event.status === "needs-attention");
  if (isUnderWay || status === "needs-attention") return;
  throw new Problem(409, "nothing-to-clean-up", `${id} has no leftovers; its status is ${status}.`);
}

export async function cleanUpOperation(deps: Dependencies, command: Command & CleanupAgreement): Promise<Operation> {
  const { actor, planDigest } = command;
  const operation = await readForCommand(deps, command, "Cleaning up");
  requireLeftovers(operation);
  if (operation.status === "needs-attention" && (planDigest !== undefined || actor.isWeaklyAuthenticated)) {
    const plan = await planCleanup(deps, operation);
    if (planDigest !== undefined) requireSamePlan(plan, planDigest);
    if (actor.isWeaklyAuthenticated && doesDamage(plan)) {
      const message = `This erases or destroys, so it cannot be done from here. Run: muster cleanup ${operation.id}`;
      throw new Problem(403, "clean-up-elsewhere", message);
    }
  }
  return reopen(deps, operation, command);
}
