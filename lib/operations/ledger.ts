import { isDeepStrictEqual } from "node:util";
import { inParallel } from "../core/batches.ts";
import { Conflict, type Failure } from "../core/errors.ts";
import type { Dependencies } from "../core/ports/dependencies.ts";
import type { SortRange } from "../core/ports/store.ts";
import { type Target, type TargetRecord, targets } from "../core/records/target.ts";
import type { Outcome, Phase } from "../core/views/operation.ts";
import { cleanupCommand } from "./locks.ts";

/** Keeps the largest operation's record, and so its reply, small. */
const MAX_MESSAGE_LENGTH = 600;
const MAX_TIMELINE = 40;

type Changes = Partial<Omit<TargetRecord, "operationId" | "id">>;

/** Some of an operation's targets: a range of ids, or the ids themselves. */
export type Part = SortRange | string[];

export function brief(message: string): string {
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH - 1)}…` : message;
}

/** One operation's targets, as last read or written. Each write throws `Conflict` if another handler wrote first. */
export class Ledger {
  private byId = new Map<string, Target>();
  private part: Part | undefined;

  private constructor(
    private readonly deps: Dependencies,
    private readonly operationId: string,
  ) {}

  /** Given a part, the ledger knows of no other target until it is widened. */
  static async load(deps: Dependencies, operationId: string, part?: Part): Promise<Ledger> {
    const ledger = new Ledger(deps, operationId);
    await ledger.read(part);
    return ledger;
  }

  get isWhole(): boolean {
    return this.part === undefined;
  }

  widen(): Promise<void> {
    return this.read(undefined);
  }

  /** Also reads the next few targets after those that it knows. */
  async readOn(count: number): Promise<void> {
    const from = [...this.byId.keys()].at(-1);
    if (this.isWhole || from === undefined) return;
    const next = await this.deps.store.list(targets, this.operationId, { from, limit: count + 1 });
    for (const target of next.filter(({ id }) => id !== from)) this.byId.set(target.id, target);
  }

  private async read(part: Part | undefined): Promise<void> {
    const { deps, operationId } = this;
    const found = Array.isArray(part)
      ? await inParallel(part, (id) => deps.store.get(targets, { partition: operationId, sort: id }))
      : await deps.store.list(targets, operationId, part);
    this.byId = new Map(found.flatMap((target) => (target ? [[target.id, target]] : [])));
    this.part = part;
  }

  all(): Target[] {
    return [...this.byId.values()];
  }

  /** Those in these phases; with none named, all that are pending. */
  pending(...phases: Phase[]): Target[] {
    const isNamed = (phase: Phase | undefined): boolean => phases.length === 0 || phases.some((each) => each === phase);
    return this.all().filter(({ outcome, phase }) => outcome === "pending" && isNamed(phase));
  }

  /** The target as it is now, after any writes since it was handed out. */
  current(target: Target): Target {
    return this.byId.get(target.id) ?? target;
  }

  /** Throws `Conflict` if another handler has written the target since. */
  async requireCurrent(target: Target): Promise<void> {
    const stored = await this.deps.store.get(targets, targets.key(target));
    if (stored?.revision !== this.current(target).revision)
      throw new Conflict(`Another handler is working on ${target.id}`);
  }

  /** Records those of these targets that are new. */
  async open(ids: string[], { phase = "validating", ...known }: Changes = {}): Promise<void> {
    const timeline = [{ phase, at: this.deps.clock.now() }];
    const start = { ...known, operationId: this.operationId, outcome: "pending" as const, phase, timeline };
    const unrecorded = ids.filter((id) => !this.byId.has(id));
    for (const created of await inParallel(unrecorded, (id) => this.deps.store.create(targets, { ...start, id }))) {
      if (!created) throw new Conflict(`Another handler is recording the targets of ${this.operationId}`);
      this.byId.set(created.id, created);
    }
  }

  /** Writes only if something differs. */
  async note(target: Target, changes: Changes): Promise<Target> {
    const current = this.current(target);
    const { error, waitingOn } = changes;
    const briefly: Changes = {
      ...changes,
      ...(error && { error: { ...error, message: brief(error.message) } }),
      ...(waitingOn && { waitingOn: brief(waitingOn) }),
    };
    const known: Record<string, unknown> = current;
    if (Object.entries(briefly).every(([field, value]) => isDeepStrictEqual(known[field], value))) return current;
    const written = await this.deps.store.replace(targets, { ...current, ...briefly });
    this.byId.set(written.id, written);
    return written;
  }

  advance(target: Target, phase: Phase, changes: Changes = {}): Promise<Target> {
    const { timeline } = this.current(target);
    const entry = { phase, at: this.deps.clock.now() };
    const extended = [...timeline.slice(0, MAX_TIMELINE - 1), entry];
    return this.note(target, { waitingOn: undefined, ...changes, phase, timeline: extended });
  }

  /** Ends the target, which also frees its machine for other operations. */
  end(target: Target, outcome: Exclude<Outcome, "pending">, changes: Changes = {}): Promise<Target> {
    const ended = { phase: undefined, waitingOn: undefined, deadline: undefined, endedAt: this.deps.clock.now() };
    return this.note(target, { ...ended, ...changes, outcome });
  }

  /** Adds a warning, unless the target has it already. */
  warn(target: Target, warning: string): Promise<Target> {
    return this.note(target, { warnings: [...new Set([...(this.current(target).warnings ?? []), warning])] });
  }

  refuse(target: Target, error: Failure): Promise<Target> {
    return this.end(target, "refused", { error });
  }

  /**
   * Ends the target with something left over, and keeps its machine quarantined. A cleanup takes it up again in the
   * phase `resumeAt`; without one, a cleanup only records that a person has seen to it.
   */
  markNeedsAttention(
    target: Target,
    leftover: Failure,
    resumeAt: Phase | undefined,
    others: Failure[] = [],
  ): Promise<Target> {
    const { error = leftover, hold, attachedAt, registeredAt } = this.current(target);
    const mayComeUpLate = resumeAt !== undefined && hold !== undefined && attachedAt !== undefined;
    return this.end(target, "needs-attention", {
      phase: resumeAt,
      error,
      leftovers: [leftover, ...others].map(({ code, message }) => ({
        code,
        message: brief(message),
        command: cleanupCommand(this.operationId),
      })),
      awaitsHold: mayComeUpLate && registeredAt === undefined ? true : undefined,
    });
  }

  /** For a leftover that is no machine's: the pool becomes a target, for a person to see to. */
  async markPoolNeedsAttention(poolId: string, leftover: Failure): Promise<void> {
    const known = this.byId.get(poolId);
    if (known) {
      const earlier = known.leftovers?.filter(({ code }) => code !== leftover.code) ?? [];
      const [first = leftover, ...others] = [...earlier, leftover];
      return void (await this.markNeedsAttention(known, first, undefined, others));
    }
    // It is recorded as ended in one write, since no step would take up a pool that a crash had left pending.
    const { operationId, deps } = this;
    const at = deps.clock.now();
    const error = { code: leftover.code, message: brief(leftover.message) };
    const created = await deps.store.create(targets, {
      operationId,
      id: poolId,
      outcome: "needs-attention",
      timeline: [{ phase: "validating", at }],
      endedAt: at,
      error,
      leftovers: [{ ...error, command: cleanupCommand(operationId) }],
    });
    if (!created) throw new Conflict(`Another handler is recording the targets of ${operationId}`);
    this.byId.set(poolId, created);
  }
}
