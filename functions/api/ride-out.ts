import type { Clock } from "../../lib/core/clock.ts";
import { isPassing } from "../../lib/core/errors.ts";

/** Together they outlast the five seconds before a new VKE kubeconfig works. */
const PAUSES_SECONDS = [0.25, 0.5, 1, 2, 3];

/** Leaves room for one more slow attempt within API Gateway's 29 s. */
const LATEST_ATTEMPT_MS = 10_000;

/** A caller has no state machine to retry for it, so the API sits out a few seconds of throttling or unavailability. */
export async function rideOut<T>(clock: Clock, attempt: () => Promise<T>): Promise<T> {
  const latest = clock.now() + LATEST_ATTEMPT_MS;
  for (const seconds of PAUSES_SECONDS) {
    try {
      return await attempt();
    } catch (error) {
      if (!isPassing(error) || clock.in(seconds) > latest) throw error;
      await new Promise<void>((resume) => clock.after(seconds, resume));
    }
  }
  return attempt();
}
