import { isReady } from "../../../simulator/kubernetes/objects.ts";
import type { Trial } from "../trial.ts";
import type { Act, Sight } from "../witness.ts";
import { actsOf, carrierOf, lastReport, requestOf } from "./evidence.ts";
import { repairsPastTheBrake } from "./upkeep.ts";

function serves(sight: Sight | undefined) {
  return sight?.node !== undefined && isReady(sight.node) && !sight.node.spec.unschedulable;
}

/** Every sight of the machine that the witness had in this span. */
function sightsOf({ witness }: Trial, machineId: string, after: number, upTo: number) {
  const isWithin = ({ order }: { order: number }) => order > after && order <= upTo;
  return [
    ...witness.acts.filter(isWithin).map(({ world }) => world.get(machineId)),
    ...witness.reports.filter((report) => isWithin(report) && report.machineId === machineId).map(({ sight }) => sight),
  ];
}

/** The machine as it stood when the move or roll was accepted, and each time that it has been seen since. */
function sinceStart(trial: Trial, { operationId, order }: Act, machineId: string) {
  const start = trial.witness.starts.get(carrierOf(trial, operationId) ?? "");
  return [start?.world.get(machineId), ...sightsOf(trial, machineId, (start?.order ?? 0) - 1, order)];
}

/** A node that had been out of service may have had its turn for that very reason, which takes no room. */
function isTakenOut(trial: Trial, act: Act) {
  const isCarried = carrierOf(trial, act.operationId) !== undefined;
  if (!isCarried || !serves(act.before) || (act.what === "patch" && serves(act.after))) return false;
  const kind = requestOf(trial, act.operationId)?.kind;
  return (kind === "remove" || kind === "roll") && sinceStart(trial, act, act.machineId).every(serves);
}

/** A node whose move has ended, and that was meant to stay out or has been given up, is that move's affair no more. */
function isStillOut(trial: Trial, earlier: Act, now: Act) {
  const move = carrierOf(trial, earlier.operationId);
  const outcome = lastReport(trial, move, earlier.machineId, now.order)?.outcome ?? "pending";
  const isOwn = move === carrierOf(trial, now.operationId);
  const counts = outcome === "pending" || outcome === "needs-attention" || (outcome === "kept" && isOwn);
  return counts && !sightsOf(trial, earlier.machineId, earlier.order, now.order).some(serves);
}

/** A machine that a join is still bringing in has never served in this pool, and a lagging list may hide its pool from Muster. */
function isNewcomer(trial: Trial, machineId: string, { order }: Act) {
  const attach = actsOf(trial, "attach").findLast((act) => act.machineId === machineId && act.order < order);
  // One that a move or a roll brings in counts against the pool that it left, until it serves.
  return attach && !lastReport(trial, attach.operationId, machineId, order);
}

function limitOf(trial: Trial, { operationId }: Act) {
  const request = requestOf(trial, carrierOf(trial, operationId));
  return request?.kind === "move" || request?.kind === "roll" ? Number(request.drain.maxUnavailable) : 0;
}

/** When the move or roll admitted the machine, as a place among all changes of phase. */
function turnOf(trial: Trial, { operationId, machineId }: Act) {
  const move = carrierOf(trial, operationId);
  return trial.witness.transitions.findIndex(
    (change) => change.operationId === move && change.id === machineId && change.from === "queued",
  );
}

export function* availabilityIsKept(trial: Trial) {
  yield* repairsPastTheBrake(trial);
  const takings = actsOf(trial, "patch", "detach").filter((act) => isTakenOut(trial, act));
  for (const act of takings) {
    const move = carrierOf(trial, act.operationId);
    const limit = limitOf(trial, act);
    const poolId = act.before.member?.poolId;
    const stillOut = takings.filter((earlier) => earlier.order < act.order && isStillOut(trial, earlier, act));
    const downAllAlong = [...act.world.keys()].filter((id) =>
      sinceStart(trial, act, id).every(
        (sight) => sight?.member?.poolId === poolId && sight?.member?.phase === "running" && !serves(sight),
      ),
    );
    const idsOf = (acts: Act[]) => [act, ...acts].map(({ machineId }) => machineId);
    const ofPool = new Set([
      ...idsOf(stillOut.filter(({ before }) => before.member?.poolId === poolId)),
      ...downAllAlong.filter((id) => !isNewcomer(trial, id, act)),
    ]);
    const ofMove = new Set(idsOf(stillOut.filter(({ operationId }) => carrierOf(trial, operationId) === move)));
    // Whoever got a later turn counted this node as out already, and may have been quicker to close its own.
    const overtakers = stillOut.filter((other) => turnOf(trial, other) > turnOf(trial, act));
    const poolLimit = Math.max(limit, ...overtakers.map((other) => limitOf(trial, other)));
    const out = (ofPool.size > poolLimit && ofPool) || (ofMove.size > limit && ofMove);
    if (out) yield `${move} may have ${limit} out of service, and made it ${[...out].join(", ")}`;
  }
}
