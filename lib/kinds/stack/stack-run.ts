import { inParallel } from "../../core/batches.ts";
import { Conflict, type Failure, isTransient } from "../../core/errors.ts";
import type { Job } from "../../core/records/job.ts";
import type { Stack, StackResource } from "../../core/records/stack.ts";
import type { Target } from "../../core/records/target.ts";
import type { Graph, ManagedResource } from "../../core/resources/graph.ts";
import { hasEnded, type Phase } from "../../core/views/operation.ts";
import type { Ledger } from "../../operations/ledger.ts";
import { readChild } from "../../operations/steps/delegate.ts";
import { type CheckResult, checked, type Run, type Step, type StepResult } from "../../operations/steps/run.ts";
import { reportedTargets } from "../../operations/views.ts";
import { managedIn } from "../../stacks/assess-apply.ts";
import type { Wanted } from "../../stacks/assess-nodes.ts";
import { type Driver, driverOf, failureOf } from "../../stacks/drivers.ts";
import { heldStack } from "../../stacks/hold.ts";
import { parsedTemplateOf } from "../../stacks/parsed-templates.ts";
import { StackState } from "../../stacks/stack-state.ts";
import { rollsBack } from "../../stacks/survey.ts";
import type { StackRequest } from "./definition.ts";

const DEFAULT_TIMEOUT_MINUTES = 60;

const TAKEN_OVER: Failure = { code: "taken-over", message: "A later operation has taken the stack over." };

/** A `Run` with the stack that its operation holds. A target's id is the name of a resource. */
export class StackRun {
  readonly ledger: Ledger;
  /** What the template has, each after all that it depends on. A destroy has nothing. */
  readonly resources: ReadonlyMap<string, ManagedResource>;

  constructor(
    readonly run: Run,
    readonly request: StackRequest,
    readonly stack: Stack,
    readonly stackState: StackState,
    readonly graph: Graph | undefined,
  ) {
    this.ledger = run.ledger;
    this.resources = new Map(graph ? managedIn(graph).map((resource) => [resource.name, resource]) : []);
  }

  get rollsBack(): boolean {
    return rollsBack(this.request, this.graph?.settings ?? {});
  }

  /** For each resource, from when its turn comes. */
  get timeoutMinutes(): number {
    return this.graph?.settings.timeoutMinutes ?? DEFAULT_TIMEOUT_MINUTES;
  }

  wanted({ id }: Target): Wanted {
    const resource = this.resources.get(id);
    if (!resource) throw new Error(`The template has no ${id}`);
    return { ...resource, spec: this.stackState.evaluate(resource.spec) };
  }

  record({ id }: Target): StackResource {
    const record = this.stackState.get(id);
    if (!record) throw new Conflict(`Another handler has dropped ${id}`);
    return record;
  }

  driver(record: StackResource): Driver {
    return driverOf(this.run.deps, this.stack.account, record);
  }

  isNode({ id }: Target): boolean {
    return (this.stackState.get(id) ?? this.resources.get(id))?.type === "vke-node";
  }

  job(target: Target): Job {
    return this.ledger.current(target).job ?? { task: "keep" };
  }

  note(target: Target, job: Partial<Job>, waitingOn?: string): Promise<Target> {
    return this.ledger.note(target, { job: { ...this.job(target), ...job }, waitingOn });
  }

  advance(target: Target, phase: Phase, job: Partial<Job> = {}, error?: Failure): Promise<Target> {
    const next = { ...this.job(target), isIdle: undefined, deadline: undefined, ...job };
    return this.ledger.advance(target, phase, { job: next, deadline: undefined, ...(error && { error }) });
  }

  /**
   * Works on each target. An error that passes holds up only its own target, and one that does not is handed to
   * `onFailure`.
   */
  async each(
    targets: Target[],
    work: (target: Target) => Promise<unknown>,
    onFailure: (stack: StackRun, target: Target, failure: Failure) => Promise<unknown>,
  ): Promise<void> {
    await inParallel(targets, async (target) => {
      try {
        await work(target);
      } catch (error) {
        if (error instanceof Conflict) throw error;
        if (isTransient(error)) return void (await this.ledger.note(target, { waitingOn: error.message }));
        const specs = [this.stackState.get(target.id)?.spec ?? null, this.resources.get(target.id)?.spec ?? null];
        const failure = await failureOf(this.run.deps, error, specs);
        if (!failure) throw error;
        await onFailure(this, this.ledger.current(target), failure);
      }
    });
  }
}

const NOTHING_DUE = { toCreate: 0, nodesToChange: 0, toUpdate: 0, toDelete: 0 };

/** A child's leftovers keep machines in quarantine, and only its root can be cleaned up, so the child is seen through. */
async function leaveToSuccessor(run: Run, target: Target): Promise<Target> {
  const { deps, ledger } = run;
  const child = target.childId === undefined ? undefined : await readChild(run, target.childId);
  if (child && !hasEnded(child.status)) return ledger.note(target, { waitingOn: child.id });
  const machines = child?.status === "needs-attention" ? await reportedTargets(deps.store, child) : [];
  const [leftover] = machines.flatMap(({ id, leftovers = [] }) =>
    leftovers.map(({ code, message }) => ({ code, message: `${id}: ${message}` })),
  );
  if (leftover) return ledger.markNeedsAttention(target, leftover, target.phase);
  return ledger.end(target, "kept", { error: TAKEN_OVER });
}

/** Makes a step of work on a stack. An operation that does not hold its stack touches nothing. */
export function stackStep<Result extends StepResult>(
  work: (stack: StackRun) => Promise<Result>,
): Step<Result | CheckResult<keyof typeof NOTHING_DUE>> {
  return async (run) => {
    const { deps, ledger, operation } = run;
    const request = operation.request.kind === "apply" ? operation.request : run.request("destroy");
    const stack = await heldStack(deps.store, request.stack, operation);
    if (!stack) {
      await inParallel(ledger.pending(), (target) => leaveToSuccessor(run, target));
      return checked(run, NOTHING_DUE, ledger.pending().length > 0 ? 5 : 0);
    }
    const graph = request.kind === "apply" ? (await parsedTemplateOf(deps, request)).graph : undefined;
    return work(new StackRun(run, request, stack, await StackState.load(deps, stack.name), graph));
  };
}
