import { groupBy, inParallel } from "../../core/batches.ts";
import { Conflict } from "../../core/errors.ts";
import { type ChildPurpose, type Operation, operationKey, operations } from "../../core/records/operation.ts";
import type { Target } from "../../core/records/target.ts";
import type { Request } from "../../core/requests/request.ts";
import { hasEnded, type Phase } from "../../core/views/operation.ts";
import { requestCancel } from "../cancel.ts";
import { acceptChild } from "../children.ts";
import { markDelegated } from "../lifecycle.ts";
import { NOT_REACHED, reportedTargets } from "../views.ts";
import type { Run } from "./run.ts";

/** How a child operation left one of its parent's targets. */
export interface ChildResult extends Pick<Target, "outcome" | "error" | "leftovers" | "origin"> {
  target: Target;
}

export async function completeDelegation(run: Run): Promise<void> {
  const { delegation, halted } = run.work;
  // An operation that has been given up starts no child. Its cleanup does.
  if (!delegation || (halted && run.ledger.pending().length === 0)) return;
  await markDelegated(run.operation, run.ledger);
  await acceptChild(run.deps, run.operation, delegation.role, delegation.request, delegation.mandate);
  await run.update({ delegation: undefined });
}

/**
 * Hands these targets to a child operation, and moves them to `phase`. The decision is recorded first, in one
 * write, so that no crash can leave a child that its parent does not know of.
 */
export async function delegate(
  run: Run,
  phase: Phase,
  targets: Target[],
  request: Request,
  mandate?: ChildPurpose,
): Promise<void> {
  if (targets.length === 0 || run.work.delegation) return;
  const targetIds = targets.map(({ id }) => id);
  const delegation = { role: `${phase}-${run.work.turn}`, phase, targetIds, request, mandate };
  await run.update({ delegation }, run.requireNoNewCancel);
  await completeDelegation(run);
}

/**
 * A child that is missing has expired, or will never begin. A late handler cannot know that: its targets may name
 * a child that was decided on after it read the operation, and is about to be accepted.
 */
export async function readChild({ deps, operation }: Run, childId: string): Promise<Operation | undefined> {
  const child = await deps.store.get(operations, operationKey(childId));
  if (child) return child;
  const current = await deps.store.get(operations, operationKey(operation.id));
  if (current?.work.turn !== operation.work.turn) throw new Conflict(`Another handler is working on ${operation.id}`);
  return undefined;
}

async function followChild(
  run: Run,
  childId: string,
  targets: Target[],
  passCancelOn: boolean,
): Promise<ChildResult[]> {
  const { deps, ledger, operation } = run;
  const child = await readChild(run, childId);
  if (child && passCancelOn && operation.cancelRequested) await requestCancel(deps, child, operation);
  const reported = child ? await reportedTargets(deps.store, child) : [];
  const theirs = new Map(reported.map((target) => [target.id, target]));
  const isOver = child === undefined || hasEnded(child.status);

  const mirrored = await inParallel(targets, (target) => {
    const {
      phase,
      outcome,
      waitingOn,
      // A child that has not checked the machine yet, or has refused it, knows no Node.
      nodeId = target.nodeId,
      nodeName = target.nodeName,
      evicted = target.evicted,
      warnings = target.warnings,
    } = theirs.get(target.id) ?? {};
    const notPending = outcome ? `the rest of ${childId}` : `${childId} to begin`;
    const progress = outcome === "pending" ? (waitingOn ?? `${childId}, where it is ${phase}`) : notPending;
    return ledger.note(target, { waitingOn: child?.work.waitingOn ?? progress, nodeId, nodeName, evicted, warnings });
  });
  if (!isOver) return [];
  return mirrored.map((target) => {
    const {
      outcome = "refused",
      error = theirs.has(target.id) ? undefined : NOT_REACHED,
      leftovers,
      origin,
    } = theirs.get(target.id) ?? {};
    return { target, outcome, error, leftovers, origin };
  });
}

/**
 * Shows each child's progress on the parent's targets in this phase, and returns the results of children that have
 * ended. A child that is itself an undo must not be cancelled: pass `false`.
 */
export async function followChildren(run: Run, phase: Phase, passCancelOn = true): Promise<ChildResult[]> {
  await completeDelegation(run);
  const byChild = groupBy(run.ledger.pending(phase), ({ childId = "" }) => childId);
  return (await inParallel(byChild, ([childId, targets]) => followChild(run, childId, targets, passCancelOn))).flat();
}

/** The child's leftover becomes the parent's. A cleanup of the parent reopens the child, and follows it again. */
export function markNeedsAttentionWithChild(
  { ledger }: Run,
  { target, leftovers, error }: ChildResult,
): Promise<Target> {
  return ledger.markNeedsAttention(target, leftovers?.[0] ?? error ?? NOT_REACHED, target.phase, leftovers?.slice(1));
}
