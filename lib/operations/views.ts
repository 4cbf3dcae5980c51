import { groupBy } from "../core/batches.ts";
import { isoTime } from "../core/clock.ts";
import type { Failure } from "../core/errors.ts";
import type { Store } from "../core/ports/store.ts";
import { type OperationRecord, wasDestroyed } from "../core/records/operation.ts";
import { isUntouched, type Target, type TargetRecord, targets } from "../core/records/target.ts";
import type { EventView } from "../core/views/events.ts";
import {
  type ApprovalView,
  hasEnded,
  type OperationSummary,
  type OperationView,
  type TargetView,
  type WaveView,
} from "../core/views/operation.ts";
import { rulesOf } from "../kinds/index.ts";

export const NOT_REACHED: Failure = { code: "not-reached", message: "The operation ended without reaching it." };

/**
 * An operation's targets, for anybody but its own steps. A validation's write can land after the operation has ended.
 * Nothing was done to that machine, and no step will end it, so it reads as refused.
 */
export async function reportedTargets(store: Store, { id, status, endedAt }: OperationRecord): Promise<Target[]> {
  const recorded = await store.list(targets, id);
  if (!hasEnded(status)) return recorded;
  const refusal = { outcome: "refused", phase: undefined, error: NOT_REACHED, endedAt } as const;
  return recorded.map((target) =>
    target.outcome === "pending" && isUntouched(target) ? { ...target, ...refusal } : target,
  );
}

function optionalTime(moment: number | undefined): string | undefined {
  return moment === undefined ? undefined : isoTime(moment);
}

function approvalView({ approval, status }: OperationRecord): ApprovalView | undefined {
  if (!approval) return undefined;
  const { extent, expiresAt, grant } = approval;
  return {
    nodeCount: extent?.nodeCount,
    erases: [...new Set(extent?.machines.flatMap(([, disks]) => disks))],
    releaseCount: extent?.releaseCount || undefined,
    expiresAt: status === "awaiting-approval" ? optionalTime(expiresAt) : undefined,
    approvedBy: grant?.by,
    approvedAt: optionalTime(grant?.at),
  };
}

function waitsOf({ events, createdAt, endedAt }: OperationRecord): OperationSummary["waits"] {
  const changes = events.filter(({ type }) => type === "status");
  const waits = changes.flatMap(({ status, at }, index) => {
    const next = changes[index + 1];
    // Events are stamped a moment apart from the operation's start and end, and that moment is no work.
    const from = index === 0 ? createdAt : at;
    const to = next?.status && hasEnded(next.status) ? endedAt : next?.at;
    const isWait = status === "awaiting-approval" || (status === "needs-attention" && next !== undefined);
    return isWait ? [{ from: isoTime(from), to: optionalTime(to) }] : [];
  });
  return waits.length > 0 ? waits : undefined;
}

/** Only a cleanup leads on from needing attention. */
function cleanupsOf({ events }: OperationRecord): number {
  const changes = events.filter(({ type }) => type === "status");
  return changes.slice(0, -1).filter(({ status }) => status === "needs-attention").length;
}

export function summaryOf(operation: OperationRecord): OperationSummary {
  const { id, request, status, source, retryOf, outcomes, work } = operation;
  return {
    id,
    kind: request.kind,
    status,
    actor: operation.actor.name,
    source,
    via: operation.actor.via,
    reason: request.reason,
    cluster: operation.clusters[0]?.name,
    pool: rulesOf(request).isForOnePool ? work.pool?.name : undefined,
    request,
    createdAt: isoTime(operation.createdAt),
    endedAt: optionalTime(operation.endedAt),
    waits: waitsOf(operation),
    retryOf,
    retriedBy: operation.retriedBy,
    cleanups: cleanupsOf(operation) || undefined,
    parentId: operation.ancestors.at(-1),
    approval: approvalView(operation),
    size: work.resize && { from: work.resize.from, to: work.resize.to },
    cancelRequested: operation.cancelRequested || undefined,
    paused: (operation.pause && !hasEnded(status)) || undefined,
    idleUntil: optionalTime(work.idleUntil),
    waitingOn: hasEnded(status) ? undefined : work.waitingOn,
    error: work.error,
    warnings: work.warnings,
    outcomes,
    destroyedCount: operation.destroyedCount,
  };
}

function targetView(target: TargetRecord): TargetView {
  const { id, outcome, phase, waitingOn, nodeName, nodeId, error, leftovers, warnings, evicted, childId } = target;
  return {
    id,
    name: target.name,
    outcome,
    destroyed: wasDestroyed(target) || undefined,
    ...(outcome === "pending" && { phase, waitingOn }),
    node: (nodeName ?? nodeId) ? { name: nodeName, nodeId } : undefined,
    error,
    leftovers,
    warnings,
    evicted,
    output: target.output,
    childId,
    timeline: target.timeline.map((entry) => ({ phase: entry.phase, at: isoTime(entry.at) })),
    endedAt: optionalTime(target.endedAt),
  };
}

/** Until the first step has recorded the targets, those that await approval or that the request names stand in. */
export function expectedTargets({ request, approval, status, work, endedAt }: OperationRecord): TargetView[] {
  const ids = approval?.extent?.machines.map(([id]) => id) ?? rulesOf(request).named(request);
  const each = (view: Omit<TargetView, "id" | "timeline">): TargetView[] =>
    ids.map((id) => ({ id, ...view, timeline: [] }));
  if (status === "running") return each({ outcome: "pending", phase: "validating" });
  if (status === "awaiting-approval") return each({ outcome: "pending", phase: "validating", waitingOn: "approval" });
  const neverRan = approval !== undefined && approval.grant === undefined;
  return neverRan ? each({ outcome: "refused", error: work.error, endedAt: optionalTime(endedAt) }) : [];
}

function wavesOf(recorded: TargetRecord[]): WaveView[] | undefined {
  const begun = recorded.flatMap(({ id, admission, timeline, outcome, endedAt }) => {
    const start = timeline.find(({ phase }) => phase !== "validating" && phase !== "queued");
    return admission && start
      ? [{ id, admission, startedAt: start.at, endedAt: outcome === "pending" ? undefined : endedAt }]
      : [];
  });
  const waves = [...groupBy(begun, ({ admission }) => admission.at)].sort(([a], [b]) => a - b);
  const views = waves.map(([, wave]) => {
    const ends = wave.flatMap(({ endedAt }) => endedAt ?? []);
    const pools = [...groupBy(wave, ({ admission }) => admission.pool).values()].map(([{ admission }]) => {
      const { pool: name, size, maxUnavailable, unavailableBefore, unavailable } = admission;
      return { name, size, maxUnavailable, availableBefore: size - unavailableBefore, available: size - unavailable };
    });
    return {
      startedAt: isoTime(Math.min(...wave.map(({ startedAt }) => startedAt))),
      endedAt: ends.length === wave.length ? isoTime(Math.max(...ends)) : undefined,
      targets: wave.map(({ id }) => id),
      pools,
    };
  });
  return views.length > 0 ? views : undefined;
}

/** Targets come in the request's order. */
function viewOf(operation: OperationRecord, recorded: TargetRecord[]): OperationView {
  if (recorded.length === 0) return { ...summaryOf(operation), targets: expectedTargets(operation) };
  const named = rulesOf(operation.request).named(operation.request);
  const places = new Map(named.map((id, place) => [id, place]));
  const placeOf = ({ id }: TargetRecord): number => places.get(id) ?? named.length;
  return {
    ...summaryOf(operation),
    targets: recorded.toSorted((a, b) => placeOf(a) - placeOf(b)).map(targetView),
    waves: wavesOf(recorded),
  };
}

export async function loadView(store: Store, operation: OperationRecord): Promise<OperationView> {
  // Before any step has had a turn, the request says all that is known of the targets.
  const isUntouched = operation.work.turn === 0 && !hasEnded(operation.status);
  return viewOf(operation, isUntouched ? [] : await reportedTargets(store, operation));
}

function targetEvents(target: TargetRecord): EventView[] {
  const { id, timeline, outcome, endedAt, error } = target;
  const phases = timeline.map(
    ({ phase, at }): EventView => ({ at: isoTime(at), type: "phase", message: `${id} is ${phase}`, target: id, phase }),
  );
  if (endedAt === undefined) return phases;
  const message = `${id} ${wasDestroyed(target) ? "was destroyed" : `ended ${outcome}`}${error ? `: ${error.message}` : ""}`;
  return [...phases, { at: isoTime(endedAt), type: "outcome", message, target: id, outcome }];
}

/** The operation's own events and its targets' phases, oldest first. */
export async function loadEvents(store: Store, operation: OperationRecord): Promise<EventView[]> {
  const own = operation.events.map(
    ({ at, delivery: _delivery, ...event }): EventView => ({ ...event, at: isoTime(at) }),
  );
  const ofTargets = (await reportedTargets(store, operation)).flatMap(targetEvents);
  const ending = hasEnded(operation.status) ? own.splice(-1) : [];
  return [...own, ...ofTargets, ...ending].sort((a, b) => Number(a.at > b.at) - Number(a.at < b.at));
}
