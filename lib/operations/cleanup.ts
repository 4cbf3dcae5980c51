import { Problem } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { Operation } from "../core/records/operation.ts";
import { type Command, readForCommand } from "./cancel.ts";
import { announce, withStatus } from "./events.ts";
import { startExecution, withNextEpoch } from "./executions.ts";
import { changeOperation } from "./records.ts";

/**
 * Runs the same operation on from where it stopped, so that its machines stay locked throughout.
 * Does nothing unless it needs attention.
 */
export async function reopen(
  deps: Dependencies,
  operation: Operation,
  by: Pick<Command, "actor" | "source">,
): Promise<Operation> {
  const details = { message: `Cleanup requested by ${by.actor.name}`, actor: by.actor.name, source: by.source };
  const reopened = await changeOperation(deps.store, operation, (current) => {
    if (current.status !== "needs-attention") return current;
    const next = withNextEpoch(deps, current);
    return {
      ...withStatus(deps, next, "running", details),
      endedAt: undefined,
      outcomes: undefined,
      execution: { ...next.execution, stalls: 0 },
      // A cleanup sees to machines. It never takes a resize up again, so a size that was missed stays missed.
      work: {
        ...next.work,
        stage: "reopened",
        error: next.work.resize && next.work.error,
        givingUp: undefined,
        blockedSince: undefined,
      },
    };
  });
  if (reopened.status === "running") await Promise.all([startExecution(deps, reopened), announce(deps, reopened)]);
  return reopened;
}

export async function cleanUpOperation(deps: Dependencies, command: Command): Promise<Operation> {
  const operation = await readForCommand(deps, command, "Cleaning up");
  const isUnderWay =
    operation.status === "running" && operation.events.some(({ status }) => status === "needs-attention");
  if (isUnderWay || operation.status === "needs-attention") return reopen(deps, operation, command);
  throw new Problem(409, "nothing-to-clean-up", `${operation.id} has no leftovers; its status is ${operation.status}.`);
}
