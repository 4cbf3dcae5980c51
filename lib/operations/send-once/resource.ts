import { CallRejected, CheckFailed } from "../../core/errors.ts";
import type { DrivenType, Handle, Order, Sent } from "../../core/ports/resources.ts";
import type { Target } from "../../core/records/target.ts";
import { STEP_TIMEOUT_SECONDS } from "../../core/workflow.ts";
import type { StackRun } from "../../kinds/stack/stack-run.ts";
import { hadNoEffect, pauseAfter } from "./protocol.ts";

/** Lets the cloud's lists catch up with a call, before the next is decided from them. */
const PAUSE_SECONDS = 5;

/** A handler that dies without a word may have sent its call at any moment of its life. This is real time. */
const HANDLER_LIFE_MS = STEP_TIMEOUT_SECONDS * 1000;

/** Creates a resource, unless an earlier call turns out to have. `wasSent` says whether there may have been one. */
export async function sendCreateOnce(
  stack: StackRun,
  target: Target,
  order: Order<DrivenType>,
  wasSent: boolean,
): Promise<unknown> {
  const { stackState, run } = stack;
  const { clock } = run;
  const record = stack.record(target);
  const driver = stack.driver(record);
  const made = (handle: Handle): Promise<unknown> =>
    stackState.change(record, {
      ...handle,
      calls: record.calls + 1,
      settleBy: clock.in(driver.settleSeconds),
      notBefore: undefined,
    });

  const found = await driver.find(order);
  if (found && wasSent) return made(found);
  if (found) {
    const fix = `Give it another name, or use that one with --existing ${target.id}=${found.id}`;
    throw new CheckFailed(
      "already-exists",
      `The cloud has one by that name already, which is not this stack's. ${fix}`,
    );
  }

  // The intent comes first. Without a client token, nothing is sent again until its absence means something.
  const markUnanswered = (grace: number): Promise<unknown> => {
    const settleBy = clock.in(driver.settleSeconds) + grace;
    return stackState.change(record, {
      settleBy,
      notBefore: driver.hasClientToken ? clock.in(PAUSE_SECONDS) : settleBy,
    });
  };
  await markUnanswered(HANDLER_LIFE_MS);
  run.requireFresh();
  const handle = await driver.create(order).catch(async (error: unknown) => {
    // The refusal of a second call says nothing about the first.
    if (!hadNoEffect(error) || (wasSent && error instanceof CallRejected)) await markUnanswered(0);
    else await stackState.change(record, { settleBy: record.settleBy, notBefore: pauseAfter(run, error) });
    throw error;
  });
  return made(handle);
}

/**
 * Lets a driver make its next call on a resource that exists, and says whether it made one. Until that is answered,
 * the records say that it may have arrived: the token stays the same, and nothing more is sent for a while.
 */
export async function sendChangeOnce(
  stack: StackRun,
  target: Target,
  call: () => Promise<Sent | undefined>,
): Promise<boolean> {
  const { stackState, run } = stack;
  const { isTouched } = stack.job(target);
  const record = stack.record(target);
  await stack.note(target, { isIdle: undefined, isTouched: true });
  await stackState.change(record, { notBefore: run.clock.in(stack.driver(record).settleSeconds) });
  run.requireFresh();
  let sent: Sent | undefined;
  try {
    sent = await call();
  } catch (error) {
    if (!hadNoEffect(error)) throw error;
    // A cloud may remember a refusal under its token.
    const calls = record.calls + Number(error instanceof CallRejected);
    await stackState.change(record, { calls, notBefore: pauseAfter(run, error) });
    await stack.note(target, { isTouched });
    throw error;
  }
  const answered = sent && { calls: record.calls + 1, memo: sent.memo ?? record.memo };
  await stackState.change(record, { ...answered, notBefore: sent && run.clock.in(PAUSE_SECONDS) });
  return sent !== undefined;
}
