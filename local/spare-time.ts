import { performance } from "node:perf_hooks";
import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";

/** Above this share of its time, the event loop has none to spare. */
const BUSY = 0.8;
/** However busy the API is, a step starts this often. */
const LONGEST_WAIT_MS = 100;

async function untilIdle(): Promise<void> {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  while (performance.now() < deadline) {
    const before = performance.eventLoopUtilization();
    await setTimeout(1);
    if (performance.eventLoopUtilization(before).utilization < BUSY) return;
  }
}

/**
 * Steps share a thread with the API. They start one by one, each when that thread has time, so that a burst of
 * operations waits in line and does not crowd out the requests, a cancel among them.
 */
export function spareTime(): () => Promise<void> {
  const inTurn = pLimit(1);
  return () => inTurn(untilIdle);
}
