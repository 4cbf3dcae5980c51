import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
import type { StateMachine } from "aws-local-stepfunctions";
import type { Clock } from "../lib/core/clock.ts";

type Cancel = () => void;

export interface Interpreter {
  StateMachine: typeof StateMachine;
  /** Call as a Task's handler returns its promise: the timer that is set next is that Task's time-out. */
  taskStarted(): void;
}

/** The interpreter loads these to invoke real Lambdas and to validate. Embedded, it must do neither. */
const WITHHELD = /^(@aws-sdk\/|asl-validator$)/;

/** Node 20 lacks `Promise.withResolvers`, which the interpreter uses. */
function withResolvers(): object {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}

/**
 * Evaluates aws-local-stepfunctions with timers and randomness of its own. Its public options give each state one
 * fixed delay, which would lose `SecondsPath` and the back-off of retries. This way every Wait and retry follows the
 * clock, at any speed or in virtual time, while a Task's time-out stays real and cannot cut a healthy handler short.
 */
export function loadInterpreter(path: string, clock: Clock, random: () => number): Interpreter {
  if (!("withResolvers" in Promise)) Object.assign(Promise, { withResolvers });
  let isTaskTimeout = false;

  const startTimer = (callback: () => void, milliseconds: number): Cancel => {
    if (!isTaskTimeout) return clock.after(milliseconds / 1000, callback);
    isTaskTimeout = false;
    const timer = setTimeout(callback, milliseconds).unref();
    return () => clearTimeout(timer);
  };
  const requireBeside = createRequire(path);
  const module = { exports: {} as Pick<Interpreter, "StateMachine"> }; // Filled in by the evaluation below.
  const globals = {
    module,
    exports: module.exports,
    require: (name: string): unknown => (WITHHELD.test(name) ? {} : requireBeside(name)),
    setTimeout: startTimer,
    clearTimeout: (cancel?: Cancel): void => cancel?.(),
    Math: Object.create(Math, { random: { value: random } }),
  };
  compileFunction(readFileSync(path, "utf8"), Object.keys(globals), { filename: path })(...Object.values(globals));

  return {
    StateMachine: module.exports.StateMachine,
    taskStarted() {
      isTaskTimeout = true;
    },
  };
}
