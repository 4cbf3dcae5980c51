import type { Harness } from "./harness.ts";

/** What Step Functions records for each event of the embedded engine's history, at most. */
function eventsOnAws(event) {
  if (event.type === "StateEntered") return event.state.type === "Task" ? 5 : 2;
  return event.type === "StateRetried" ? 3 : Number(event.type.startsWith("Execution"));
}

/** The shares of AWS's hard limits that a run has come to. The embedded engine itself refuses too large a payload. */
export function sharesOfAwsLimits({ histories, store }: Harness) {
  const largest = (sizes: number[]) => sizes.reduce((a, b) => Math.max(a, b), 0);
  return {
    historyEvents:
      largest([...histories.values()].map((events) => events.reduce((sum, event) => sum + eventsOnAws(event), 0))) /
      25_000,
    itemSize: store.largestItemBytes / 409_600,
  };
}
