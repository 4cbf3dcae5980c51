import { secretHash } from "../../../lib/core/hash.ts";
import type { ScheduleView } from "../../../lib/core/views/schedule.ts";
import type { CallOptions, Harness, HarnessOptions } from "../../support/harness.ts";
import { start } from "../../support/scenario.ts";

export const PATH = "/v1/schedules/shifts";

/** Nodes come and go in seconds, which saves the polling where their pace does not matter. */
export function startQuick(options: HarnessOptions = {}) {
  return start({
    timing: { joinSeconds: [12, 12], registrationLeadSeconds: [6, 6], detachSeconds: [3, 3] },
    ...options,
  });
}

/** The harness starts on a Monday at 08:00 UTC. Rules are given as `{"08:10": 3}`, for every day. */
export function schedule(sizes: Record<string, number>, more: object = {}) {
  const rules = Object.entries(sizes).map(([time, size]) => {
    const [hour, minute] = time.split(":").map(Number);
    return { cron: `${minute} ${hour} * * *`, size };
  });
  return { clusterId: "vke-demo", nodePoolId: "workers", timezone: "UTC", rules, ...more };
}

export function save(harness: Harness, definition: object, options?: CallOptions): Promise<ScheduleView> {
  return harness.ask("PUT", PATH, definition, options);
}

export function show(harness: Harness): Promise<ScheduleView> {
  return harness.ask("GET", PATH);
}

/** Oldest first, as `08:10 3 succeeded`. */
export async function history(harness: Harness) {
  const attempts = (await show(harness)).history.toReversed();
  return attempts.map(({ at, size, status }) => `${at.slice(11, 16)} ${size} ${status}`);
}

/** Runs time until just after the tick at this time of the first day, or at a full ISO time. */
export function runUntil(harness: Harness, time: string) {
  const moment = Date.parse(time.includes("T") ? time : `2027-03-01T${time}:01Z`);
  return harness.wait((moment - harness.time.now()) / 1000);
}

export async function operationsOf(harness: Harness) {
  return (await harness.ask("GET", "/v1/operations?limit=100")).items.toReversed();
}

/** By the simulator's own account. */
export function members({ simulator }: Harness, cluster = "vke-demo") {
  return simulator
    .state()
    .instances.filter((each) => each.cluster === cluster && each.exists && each.pool === "workers");
}

export function token(name: string, role: string, more: object = {}) {
  return { name, role, clusters: "all", hash: secretHash(name), ...more };
}
