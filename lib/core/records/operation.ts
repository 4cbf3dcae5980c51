import { z } from "zod";
import { isoTime } from "../clock.ts";
import { Actor } from "../config/tokens.ts";
import { Failure } from "../errors.ts";
import type { Pool } from "../ports/inventory.ts";
import type { Collection, Key, Stored } from "../ports/store.ts";
import { EventType } from "../views/events.ts";
import { hasEnded, Outcome, Phase, Source, Status } from "../views/operation.ts";
import { Erasure } from "../views/plan.ts";
import { PoolLock } from "./machines.ts";
import { GroupResize, Resize } from "./resize.ts";
import { StoredRequest } from "./stored-input.ts";

const pair = { key: z.string(), value: z.string() };

export const PoolSnapshot: z.ZodType<Pool> = z.object({
  id: z.string(),
  name: z.string(),
  isDefault: z.boolean(),
  health: z.enum(["ready", "busy", "broken"]),
  cloudState: z.string(),
  size: z.number(),
  desiredSize: z.number().optional(),
  protectedCount: z.number().optional(),
  autoscaling: z.object({ min: z.number(), max: z.number() }).optional(),
  labels: z.array(z.object(pair)),
  taints: z.array(z.object({ ...pair, effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]) })),
  cordon: z.boolean(),
  resetsOwnKeys: z.boolean(),
  details: z.record(z.string(), z.string()),
});

/** What a request came to when it was made, or in the plan that its approver read. An approval covers no more. */
export const Extent = z.object({
  nodeCount: z.int(),
  /** Each machine, with the disks of it that would be erased. */
  machines: z.array(z.tuple([z.string(), z.array(Erasure.shape.disk)])),
  removesNodes: z.boolean(),
  /** Those of its plan's targets. */
  actions: z.array(z.string()).optional(),
  /** How many bought machines would be destroyed. */
  releaseCount: z.int(),
  /** Where a target is a whole pool or cluster: its machines whose disks would be erased. */
  erasedMembers: z.array(z.string()),
  /** Targets that the approver's plan showed as refused. They stay untouched, even if the obstacle goes. */
  excluded: z.array(z.string()).optional(),
  /** The nodes that a shrink may take in place of its first choice. */
  reserves: z.array(z.string()).optional(),
});
export type Extent = z.infer<typeof Extent>;

export const Grant = z.object({ by: z.string(), at: z.number(), source: Source });
export type Grant = z.infer<typeof Grant>;

export const Approval = z.object({
  /** Both are absent where the approval was given beforehand, as it is to a schedule. */
  extent: Extent.optional(),
  expiresAt: z.number().optional(),
  grant: Grant.optional(),
});
export type Approval = z.infer<typeof Approval>;

/** A join counts even where it erases nothing, since it takes the machine over. */
export function isDestructive({ machines, removesNodes, actions = [] }: Extent): boolean {
  return removesNodes || actions.includes("attach") || machines.some(([, disks]) => disks.length > 0);
}

// What a target's record says of the damage that was planned for it, and of the damage that was done.

export const PlannedDamage = z.object({
  erases: z.array(Erasure),
  /** For a stack's resource: the machines that `erases` is about. */
  machines: z.array(z.string()).optional(),
  /** How many machines are destroyed. */
  releaseCount: z.int().optional(),
  /** For a stack's resource: how many machines it buys, destroys or detaches. */
  machineCount: z.int().optional(),
});
export type PlannedDamage = z.infer<typeof PlannedDamage>;

interface History {
  outcome: Outcome;
  timeline: { phase: Phase }[];
  isBought?: boolean;
}

export function hasEntered({ timeline }: History, phase: Phase): boolean {
  return timeline.some((entry) => entry.phase === phase);
}

/** Whether the target ended with the end of a machine that its pool had bought: by an undo, or by a scale-in. */
export function wasDestroyed(target: History): boolean {
  if (!target.isBought) return false;
  if (hasEntered(target, "unwanted")) return target.outcome === "rolled-back";
  return target.outcome === "succeeded" && (hasEntered(target, "removing") || hasEntered(target, "detaching"));
}

/** A call that is about to be sent, or went unanswered. An operation has at most one. */
const Intent = z.object({
  action: z.enum(["attach", "detach"]),
  poolId: z.string(),
  instanceIds: z.array(z.string()),
  /** Whoever wrote the intent sends nothing after this. */
  sendBy: z.number(),
  /** Until then, the call's absence from the cloud's lists proves nothing. */
  settleBy: z.number(),
});
export type Intent = z.infer<typeof Intent>;

/**
 * What only a parent can ask of a child. `adopt`: a join of members that their pool has just bought. `release`: a
 * removal that destroys the machines, if their pool bought them. `rejoin`: a removal that records each Node's settings,
 * or a join that puts them on the new Node.
 */
const ChildPurpose = z.enum(["adopt", "release", "rejoin"]);
export type ChildPurpose = z.infer<typeof ChildPurpose>;

/** What the steps know of the operation as a whole. Only they write it. */
const Work = z.object({
  /** Rises with each write, so that of two handlers that read the same state only one can act on it. */
  turn: z.int(),
  stage: z.enum(["new", "validated", "reopened"]),
  /** For log lines: how many targets it has, and the first few. */
  sample: z.object({ ids: z.array(z.string()), count: z.int() }).optional(),
  /** The pool that machines join, as it was when the request was checked. */
  pool: PoolSnapshot.optional(),
  poolLocks: z.array(PoolLock).optional(),
  /** The pools of `poolLocks` that a stack has won, and keeps until it ends. */
  closedPools: z.array(z.string()).optional(),
  /** The pools that nodes are taken from, by id, with their sizes at the start. A percentage is of these. */
  poolSizes: z.record(z.string(), z.int()).optional(),
  /** The range of ids that holds every target in flight, in an operation that goes in waves. */
  wave: z.object({ from: z.string(), to: z.string() }).optional(),
  intent: Intent.optional(),
  groupResize: GroupResize.optional(),
  /** A child operation that is about to be accepted, and the targets that it will work on. */
  delegation: z
    .object({
      role: z.string(),
      phase: Phase,
      targetIds: z.array(z.string()),
      request: StoredRequest,
      mandate: ChildPurpose.optional(),
    })
    .optional(),
  resize: Resize.optional(),
  /** A cleanup was told that hosts which do not answer may leave without a reset. */
  unreachable: z.boolean().optional(),
  /** Lowered to find the one machine for which the cloud turns a whole batch down. */
  batchLimit: z.int().optional(),
  /** The most machines in a call that it shares with other joins. Lowered when the cloud turns such a call down. */
  shareLimit: z.int().optional(),
  /** No write goes to the cloud before this. */
  notBefore: z.number().optional(),
  /** Since when the cloud has taken none of the operation's writes. */
  blockedSince: z.number().optional(),
  /** It has no execution, and nothing in flight. The tick wakes it then, unless a command does so sooner. */
  idleUntil: z.number().optional(),
  /** Why no further target is started. */
  halted: Failure.optional(),
  /** The work has been given up for this reason, and its targets have yet to be ended. */
  givingUp: Failure.optional(),
  waitingOn: z.string().optional(),
  error: Failure.optional(),
  warnings: z.array(z.string()),
});
export type Work = z.infer<typeof Work>;

const OperationEvent = z.object({
  at: z.number(),
  type: EventType,
  message: z.string(),
  status: Status.optional(),
  actor: z.string().optional(),
  source: Source.optional(),
  /** Present until every listener has been sent the event. */
  delivery: z.object({ heardBy: z.array(z.string()), attempt: z.int() }).optional(),
});
export type OperationEvent = z.infer<typeof OperationEvent>;

const Pause = z.object({ at: z.number(), by: z.string() });
export type Pause = z.infer<typeof Pause>;

const OperationRecord = z.object({
  id: z.string(),
  request: StoredRequest,
  /** As stored, the request's lists are then empty: see lib/operations/long-requests.ts. */
  isRequestApart: z.boolean().optional(),
  /** Tells a repeated idempotency key from a reused one. */
  requestDigest: z.string(),
  actor: Actor,
  source: Source,
  /** The clusters that it touches. The first is the one that its steps act on. */
  clusters: z.array(z.object({ name: z.string(), id: z.string() })),
  /** The operations that this one does part of the work of, outermost first. */
  ancestors: z.array(z.string()),
  mandate: ChildPurpose.optional(),
  retryOf: z.string().optional(),
  /** Its latest retry. */
  retriedBy: z.string().optional(),
  approval: Approval.optional(),
  status: Status,
  createdAt: z.number(),
  endedAt: z.number().optional(),
  outcomes: z.partialRecord(Outcome, z.int()).optional(),
  destroyedCount: z.int().optional(),
  /** Once it has ended: whether its machines' history has its entries yet. Release 0.1.0 left this out. */
  history: z.enum(["owed", "recorded"]).optional(),
  cancelRequested: z.boolean(),
  pause: Pause.optional(),
  execution: z.object({
    /** Only the execution `<id>-<epoch>` may act. */
    epoch: z.int(),
    startedAt: z.number(),
    /** Restarts in a row that found `progress` unchanged. */
    stalls: z.int(),
    progress: z.int(),
  }),
  work: Work,
  events: z.array(OperationEvent),
});
export type OperationRecord = z.infer<typeof OperationRecord>;
export type Operation = Stored<OperationRecord>;

export function operationKey(id: string): Key {
  return { partition: id, sort: "-" };
}

/** Where an operation stands in every list. */
export function placeOf({ id, createdAt }: Pick<OperationRecord, "id" | "createdAt">): string {
  return `${isoTime(createdAt)} ${id}`;
}

const MAX_LOGGED_MACHINES = 10;

export function sampleOf(ids: string[]): Work["sample"] {
  return { ids: ids.slice(0, MAX_LOGGED_MACHINES), count: ids.length };
}

/** What every log line about an operation holds. */
export function aboutOperation({ id, request, actor, work }: OperationRecord): Record<string, unknown> {
  const { ids: machines, count: machineCount } = work.sample ?? {};
  return { operationId: id, kind: request.kind, actor: actor.name, machines, machineCount };
}

/** Partitions of the `due` index: what the tick looks after, and what it may delete in time. */
export const OPEN = "open";
export const EXPIRING = "expiring";
export const EVERY_OPERATION = "all";

function dueKey({ id, status, endedAt, events, history }: OperationRecord): Key | undefined {
  if (!hasEnded(status) || history === "owed" || events.some((event) => event.delivery))
    return { partition: OPEN, sort: id };
  // What needs attention is kept until somebody has given it some.
  if (status === "needs-attention" || endedAt === undefined) return undefined;
  return { partition: EXPIRING, sort: isoTime(endedAt) };
}

export const operations: Collection<OperationRecord> = {
  name: "operation",
  format: 2,
  schema: OperationRecord,
  key: ({ id }) => operationKey(id),
  logFields: aboutOperation,
  indexes(operation) {
    const sort = placeOf(operation);
    const listed = { timeline: { partition: EVERY_OPERATION, sort }, status: { partition: operation.status, sort } };
    const due = dueKey(operation);
    return { ...(operation.ancestors.length === 0 && listed), ...(due && { due }) };
  },
};
