import type { Trial } from "../trial.ts";

/** More ticks than the restarts that an operation is allowed. */
const SECONDS = 480;

/** Every step of the operation dies as it starts, and takes its execution along, until the tick has given up on it. */
export function crashLoop(trial: Trial, operationId: string) {
  trial.doomed.set(operationId, trial.time.now() + SECONDS * 1000);
}
