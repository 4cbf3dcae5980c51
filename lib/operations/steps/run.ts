import type { Clock } from "../../core/clock.ts";
import type { Cluster } from "../../core/config/clusters.ts";
import { Conflict, Superseded, Unavailable } from "../../core/errors.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { Kubernetes } from "../../core/ports/kubernetes.ts";
import type { Provider } from "../../core/ports/provider.ts";
import type { Operation, Work } from "../../core/records/operation.ts";
import type { Target } from "../../core/records/target.ts";
import type { Kind, Request, RequestOf } from "../../core/requests/request.ts";
import { hasEnded } from "../../core/views/operation.ts";

import { type ExecutionState, type LoopOf, STEP_TIMEOUT_SECONDS } from "../../core/workflow.ts";
import type { NodeAccess } from "../../nodes/kube-nodes.ts";

import type { Ledger } from "../ledger.ts";
import { changeOperation } from "../records.ts";

/** This bounds a process and a socket, so it is real time at any speed. */
const CONFIRMATION_LASTS_MS = 3_000;

/** What a step hands on to the next state. */
export type StepResult = Partial<Pick<ExecutionState, "counts" | "waitSeconds" | "focus" | "due" | "status">>;
export type Step<Result extends StepResult = StepResult> = ((run: Run) => Promise<Result>) & {
  mayFocus?: boolean;
  mayLinger?: boolean;
};

/** What the check of a loop returns: a count for each of its branches, and the number of pending targets. */
export type CheckResult<Count extends string> = StepResult & { counts: Record<Count | "pending", number> };

/** A function for each step that a kind's workflows name. */
export type StepsOf<K extends Kind> = {
  [Each in LoopOf<K> as Each["check"]]: Step<CheckResult<Each["branches"][number]["when"]>>;
} & Record<LoopOf<K>["branches"][number]["step"], Step>;

/** Marks a step that needs only the targets in flight, so that its cost does not grow with the operation. */
export function focused<Result extends StepResult>(step: Step<Result>): Step<Result> {
  return Object.assign((run: Run) => step(run), step, { mayFocus: true });
}

/** Keeps an execution's state small. */
const MAX_DUE = 100;

/** For a check's `due`, which must be the targets of the branch that runs next. That step then reads no others. */
export function fewDue({ ledger }: Run, due: Target[]): string[] | undefined {
  const isFew = due.length > 0 && due.length <= MAX_DUE && due.length < ledger.pending().length;
  return isFew ? due.map(({ id }) => id).sort() : undefined;
}

/** Marks a check that looks often. While it finds nothing to do, one invocation runs it several times. */
export function lingering<Result extends StepResult>(step: Step<Result>): Step<Result> {
  return Object.assign((run: Run) => step(run), step, { mayLinger: true });
}

/** One invocation of one step: the operation as it was read, and the only ways in which a step may change it. */
export class Run {
  readonly clock: Clock;

  constructor(
    readonly deps: Dependencies,
    readonly state: ExecutionState,
    public operation: Operation,
    readonly ledger: Ledger,
    private readonly knownCluster: Cluster | undefined,
    /** From before the operation was read. */
    private readonly startedAt = deps.clock.now(),
  ) {
    this.clock = deps.clock;
  }

  get cluster(): Cluster {
    if (this.knownCluster) return this.knownCluster;
    throw new Unavailable(`The cluster ${this.operation.clusters[0]?.name} is no longer in Muster's config`);
  }

  get provider(): Provider {
    return this.deps.provider(this.cluster);
  }

  get kubernetes(): Kubernetes {
    return this.deps.kubernetes(this.cluster);
  }

  get work(): Work {
    return this.operation.work;
  }

  request<K extends Kind>(kind: K): RequestOf<K> {
    const request: Request = this.operation.request;
    if (request.kind !== kind) throw new Error(`A step of ${kind} was given a ${request.kind}`);
    // The check above is the proof, but TypeScript cannot narrow by a type parameter.
    return request as RequestOf<K>;
  }

  /** Throws `Superseded` unless this execution is still the one that may act. */
  readonly requireOwnEpoch = (current: Operation): void => {
    if (current.execution.epoch !== this.state.epoch) throw new Superseded(`${current.id} has moved to a later epoch`);
  };

  /** A guard for a write that starts work on a machine: a cancel's plan has not shown what begins after it. */
  readonly requireNoNewCancel = (current: Operation): void => {
    if (current.cancelRequested !== this.operation.cancelRequested)
      throw new Conflict(`${current.id} has just been cancelled`);
  };

  /** Throws `Conflict` if another handler has changed the work since it was read, or if `guard` objects. */
  async update(changes: Partial<Work>, guard?: (current: Operation) => void): Promise<void> {
    const { turn } = this.work;
    this.operation = await changeOperation(this.deps.store, this.operation, (current) => {
      this.requireOwnEpoch(current);
      if (hasEnded(current.status)) throw new Superseded(`${current.id} has ended`);
      if (current.work.turn !== turn) throw new Conflict(`Another handler is working on ${current.id}`);
      guard?.(current);
      return { ...current, work: { ...current.work, ...changes, turn: turn + 1 } };
    });
  }

  /**
   * Throws if another handler or execution has changed the work since this one read it. Otherwise it is they who will
   * fail: whoever read the work before now can no longer write it.
   */
  fence(guard?: (current: Operation) => void): Promise<void> {
    return this.update({}, guard);
  }

  /** Call before changing anything outside. A handler that has outlived its Task must not act on what it read then. */
  requireFresh(): void {
    if (this.clock.now() - this.startedAt < STEP_TIMEOUT_SECONDS * 1000) return;
    throw new Unavailable("The step ran out of time");
  }

  /** Call between reading a target's Node or pods and changing them: a twin of this handler may have moved it on. */
  async confirm(target: Target): Promise<void> {
    const askedAt = this.clock.now();
    await this.ledger.requireCurrent(target);
    if (this.clock.now() - askedAt > CONFIRMATION_LASTS_MS) throw new Unavailable("The store answered too slowly");
  }

  accessTo(target: Target): NodeAccess {
    return { kubernetes: this.kubernetes, confirm: () => this.confirm(target) };
  }

  /** Whether something rationed was last done at least this long ago. The first time, the wait starts at `since`. */
  isDue(mark: string, seconds: number, since = 0): boolean {
    return this.clock.secondsSince(Math.max(this.state.marks[mark] ?? 0, since)) >= seconds;
  }

  mark(mark: string): void {
    this.state.marks[mark] = this.clock.now();
  }
}

/** Marks the start of a spell in which every step has failed. */
export const FAILING_SINCE = "failingSince";
/** Marks the start of a spell in which the check may have worked, but every step that it asked for has failed. */
export const STUCK_SINCE = "stuckSince";

/** Looks more rarely at something the longer it takes: after a quarter of the time so far, within these bounds. */
export function backoff(run: Run, since: number | undefined, shortest: number, longest: number): number {
  return Math.round(Math.min(longest, Math.max(shortest, run.clock.secondsSince(since ?? 0) / 4)));
}

/**
 * How the check of a polling loop ends. `counts` has an entry for each branch of the loop's Choice.
 * Having seen the outside world, it also ends any outage.
 */
export async function checked<Count extends string>(
  run: Run,
  counts: Record<Count, number>,
  waitSeconds: number,
): Promise<CheckResult<Count>> {
  delete run.state.marks[FAILING_SINCE];
  if (run.work.waitingOn !== undefined && run.work.blockedSince === undefined)
    await run.update({ waitingOn: undefined });
  const branches = Object.values<number>(counts).filter((count) => count > 0).length;
  if (branches === 0) delete run.state.marks[STUCK_SINCE];
  // One branch runs in a round, so any other should not have to sit out a wait.
  const hasBacklog = branches > 1;
  return { counts: { ...counts, pending: run.ledger.pending().length }, waitSeconds: hasBacklog ? 0 : waitSeconds };
}
