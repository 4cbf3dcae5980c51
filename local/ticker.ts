import type { Clock } from "../lib/core/clock.ts";
import { messageOf } from "../lib/core/errors.ts";
import type { Log } from "../lib/core/ports/dependencies.ts";

const PERIOD_SECONDS = 60;
/** In real time, however fast the clock runs. */
const SHORTEST_PERIOD_SECONDS = 0.25;

/** Ticks now and then once a minute, never two at a time. What it returns stops it, and waits for a tick under way. */
export function startTicker(clock: Clock, log: Log, tick: () => Promise<void>): () => Promise<void> {
  const period = Math.max(PERIOD_SECONDS, SHORTEST_PERIOD_SECONDS * clock.speed);
  let running: Promise<void> | undefined;
  let cancel: () => void;

  const beat = (): void => {
    cancel = clock.after(period, beat);
    running ??= tick()
      .catch((error: unknown) => log.error("The tick failed", { error: messageOf(error) }))
      .finally(() => {
        running = undefined;
      });
  };
  beat();
  return async () => {
    cancel();
    await running;
  };
}
