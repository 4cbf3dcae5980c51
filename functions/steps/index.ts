import { Superseded } from "../../lib/core/errors.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { type Operation, operationKey, operations } from "../../lib/core/records/operation.ts";
import type { Kind } from "../../lib/core/requests/request.ts";
import { VERSION } from "../../lib/core/version.ts";
import { hasEnded } from "../../lib/core/views/operation.ts";
import { ExecutionState, type Focus, type KindStep, STEPS, StepEvent, type StepName } from "../../lib/core/workflow.ts";
import * as registered from "../../lib/kinds/steps.ts";
import { findCluster } from "../../lib/operations/clusters.ts";
import { Ledger, type Part } from "../../lib/operations/ledger.ts";
import { startExecution, withNextEpoch } from "../../lib/operations/lifecycle.ts";
import { completeGivingUp } from "../../lib/operations/steps/halt.ts";
import { FAILING_SINCE, focused, Run, STUCK_SINCE, type Step, type StepsOf } from "../../lib/operations/steps/run.ts";
import { abandonCommand, answerCommand } from "../chat/answer-command.ts";
import { chatStep } from "../chat/exchanges.ts";
import { sendReply } from "../chat/send-reply.ts";
import { deliverEvent, dropEvent } from "./announce.ts";
import { endWithoutCluster, finish, handleError, validateRequest } from "./frame.ts";

type StepFor = (operation: Operation) => Step;

export type Handler = (deps: Dependencies, event: unknown) => Promise<unknown>;

/** With its retries, Choice and Wait, a step adds under 30 of the 25,000 events that a history may hold. */
const MAX_STEPS = 800;

/** In mid-deployment a new execution may be of the old version again. The tick, not a tight loop, then restarts it. */
const MIN_SECONDS_BETWEEN_UPGRADES = 60;

async function handOver(deps: Dependencies, operation: Operation, focus?: Focus): Promise<never> {
  await startExecution(deps, await deps.store.replace(operations, withNextEpoch(deps, operation)), focus);
  throw new Superseded(`${operation.id} carries on in a new execution`);
}

/** The only targets that a step needs to read, if it need not read them all. */
function focusOf({ work, cancelRequested }: Operation, { focus, due }: ExecutionState): Part | undefined {
  if (cancelRequested || work.halted) return undefined;
  return due ?? (focus?.turn === work.turn ? focus : work.wave);
}

interface Pass {
  state: ExecutionState;
  mayLinger?: boolean;
}

/** Runs a step once: reads the operation, stops an execution that is out of date, passes the state on. */
async function runStep(deps: Dependencies, stepFor: StepFor, version: string, state: ExecutionState): Promise<Pass> {
  const startedAt = deps.clock.now();
  // The operation is read before its targets: a handler whose turn still stands has then missed no change to them.
  const operation = await deps.store.get(operations, operationKey(state.operationId));
  if (operation?.execution.epoch !== state.epoch)
    throw new Superseded(`${state.operationId} has moved to a later epoch`);
  if (operation.work.idleUntil !== undefined) throw new Superseded(`${operation.id} is idle`);
  if (hasEnded(operation.status))
    return {
      state: {
        ...state,
        counts: { ...state.counts, blocked: 0, pending: 0 },
        waitSeconds: 0,
        status: operation.status,
      },
    };

  if (state.steps >= MAX_STEPS) await handOver(deps, operation, state.focus);
  if (version !== VERSION) {
    if (deps.clock.secondsSince(operation.execution.startedAt) >= MIN_SECONDS_BETWEEN_UPGRADES)
      await handOver(deps, operation);
    throw new Superseded(`The state machine is of version ${version}, and its handlers of ${VERSION}`);
  }

  const step = stepFor(operation);
  const cluster = await findCluster(deps, operation.clusters[0]?.id ?? "");
  const isStranded = operation.clusters.length > 0 && !cluster;
  const focus = step.mayFocus && !isStranded ? focusOf(operation, state) : undefined;
  const ledger = await Ledger.load(deps, operation.id, focus);
  const run = new Run(deps, state, operation, ledger, cluster, startedAt);
  await completeGivingUp(run);
  const result = await (isStranded ? endWithoutCluster : step)(run);
  const hasActed = state.error === undefined && result.counts === undefined;
  if (hasActed) delete state.marks[STUCK_SINCE];
  const isOver = run.work.stage === "validated" && !state.due && ledger.pending().length === 0;
  return {
    state: { ...state, due: undefined, ...(isOver && { waitSeconds: 0 }), ...result, error: undefined },
    mayLinger: step.mayLinger,
  };
}

/** A Wait, a Task and a Choice cost as much as 5.6 s of the function. A longer wait is the state machine's. */
const LONGEST_LINGER_SECONDS = 5;

/** No look starts later than this in an invocation. With a look's own time limit, that is within the Task's. */
const LAST_LOOK_SECONDS = 12;

function hasNothingToDo({ counts: { pending, ...branches } }: ExecutionState): boolean {
  return Boolean(pending) && Object.values(branches).every((count) => count === 0);
}

/** Makes a Lambda handler of a step. Each look of a check that lingers reads everything afresh, as a new step would. */
function operationStep(stepFor: StepFor): Handler {
  return async (deps, event): Promise<ExecutionState> => {
    const { version, state: input } = StepEvent.parse(event);
    const first = ExecutionState.parse(input);
    const startedAt = deps.clock.now();
    // The end of an outage is handed on at once, since a later look that failed would lose it.
    const isRecovering = FAILING_SINCE in first.marks || STUCK_SINCE in first.marks;
    const looksAgain = async ({ state, mayLinger }: Pass): Promise<boolean | undefined> => {
      const { waitSeconds } = state;
      if (!mayLinger || isRecovering || !hasNothingToDo(state)) return false;
      const isSoon = waitSeconds > 0 && waitSeconds <= LONGEST_LINGER_SECONDS;
      const isInTime = deps.clock.secondsSince(startedAt) + waitSeconds <= LAST_LOOK_SECONDS;
      return isSoon && isInTime && deps.engine.linger?.(waitSeconds);
    };

    let pass = await runStep(deps, stepFor, version, first);
    while (await looksAgain(pass)) pass = await runStep(deps, stepFor, version, pass.state);
    return { ...pass.state, steps: first.steps + 1 };
  };
}

const STEPS_BY_KIND: { [K in Kind]: StepsOf<K> } = registered;

function kindStep(name: StepName): Handler {
  return operationStep(({ request: { kind } }) => {
    const steps: Partial<Record<StepName, Step>> = STEPS_BY_KIND[kind];
    const step = steps[name];
    if (!step) throw new Error(`A ${kind} has no step ${name}`);
    return step;
  });
}

const SHARED_HANDLERS: Partial<Record<StepName, Handler>> = {
  // An execution that takes over from another has nothing left to validate.
  validateRequest: operationStep(({ work }) =>
    work.stage === "validated" ? focused(validateRequest) : validateRequest,
  ),
  handleError: operationStep(() => handleError),
  finish: operationStep(() => finish),
  deliverEvent,
  dropEvent,
  answerCommand: chatStep(answerCommand),
  abandonCommand: chatStep(abandonCommand),
  sendReply: chatStep(sendReply),
} satisfies Record<Exclude<StepName, KindStep>, Handler>;

export type StepHandlers = Record<StepName, (event: unknown) => Promise<unknown>>;

export function stepHandlers(deps: Dependencies): StepHandlers {
  // `fromEntries` forgets that every step is there.
  return Object.fromEntries(
    STEPS.map((step) => [step, (event: unknown) => (SHARED_HANDLERS[step] ?? kindStep(step))(deps, event)]),
  ) as StepHandlers;
}
