import { inParallel } from "../../core/batches.ts";
import { hasEntered, operationKey, operations } from "../../core/records/operation.ts";
import type { Target } from "../../core/records/target.ts";
import { MACHINE_MISSING } from "../../nodes/conclude-departures.ts";
import { LEAVE_WITHIN_SECONDS } from "../../nodes/departures.ts";
import { reopen } from "../cleanup.ts";
import type { Run } from "./run.ts";

/** Short, because a node that was still joining has used up its timeout: a cleanup only checks its state. */
const SECOND_LOOK_SECONDS = 300;

const cleared = { leftovers: undefined, awaitsHold: undefined };

/** The ids of those that only a person could see to, and whose machines have ceased to exist. */
async function findGone(run: Run, stranded: Target[]): Promise<Set<string>> {
  // Pools and a stack's resources can be targets too, and are in no pool.
  const ids = stranded.filter(({ phase, poolId }) => phase === undefined && poolId !== undefined).map(({ id }) => id);
  const gone = new Set(ids);
  if (ids.length > 0) for (const { id } of await run.provider.inventory.getMachines(ids)) gone.delete(id);
  return gone;
}

function endGone({ ledger }: Run, target: Target): Promise<Target> {
  // A person has destroyed a bought machine, as its leftover told them to.
  if (target.isBought && hasEntered(target, "unwanted")) return ledger.end(target, "rolled-back", cleared);
  if (target.isBought && hasEntered(target, "detaching"))
    return ledger.end(target, "succeeded", { ...cleared, error: undefined });
  return ledger.end(target, "missing", { ...cleared, error: MACHINE_MISSING });
}

function resume({ ledger, clock }: Run, target: Target): Promise<Target> {
  const { phase } = target;
  if (phase === undefined) return ledger.end(target, "kept", cleared);
  const isLeaving = phase === "leaving" || phase === "detaching";
  return ledger.advance(target, phase, {
    ...cleared,
    outcome: "pending",
    endedAt: undefined,
    canDetach: undefined,
    lateTries: undefined,
    // Drops an error that only said why the target needed attention, and keeps one that started an undo.
    error: target.error?.code === target.leftovers?.[0]?.code ? undefined : target.error,
    deadline: clock.in(isLeaving ? LEAVE_WITHIN_SECONDS : SECOND_LOOK_SECONDS),
  });
}

/** A cleanup: each target that needs attention goes on from where it stopped, and so does each child. */
export async function resumeTargets(run: Run): Promise<void> {
  // Fails if this handler is late, and the targets that it has read are those that the cleanup has ended again.
  await run.fence();
  const { deps, ledger, operation } = run;
  const stranded = ledger.all().filter(({ outcome }) => outcome === "needs-attention");
  const gone = await findGone(run, stranded);
  for (const childId of new Set(stranded.flatMap((target) => target.childId ?? []))) {
    const child = await deps.store.get(operations, operationKey(childId));
    if (child) await reopen(deps, child, { ...operation, unreachable: run.work.unreachable });
  }
  await inParallel(stranded, (target) => (gone.has(target.id) ? endGone : resume)(run, target));
  await run.update({ stage: "validated", wave: undefined, waitingOn: undefined, blockedSince: undefined });
}
