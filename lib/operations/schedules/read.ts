import type { Actor } from "../../core/config/tokens.ts";
import { Problem } from "../../core/errors.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { Page } from "../../core/ports/store.ts";
import {
  EVERY_SCHEDULE,
  type Schedule,
  type ScheduleRecord,
  scheduleKey,
  schedules,
} from "../../core/records/schedule.ts";
import { mayUse } from "../access.ts";

/** Bounds the work of one call when the actor may see little. The page is then short, and has a `next`. */
const MAX_QUERIES = 10;

export function maySeeSchedule(actor: Actor, { version, proposal }: ScheduleRecord): boolean {
  return [version, proposal].every((each) => each === undefined || mayUse(actor, each.cluster));
}

/** One that the actor may not see is not found. */
export async function readSchedule({ store }: Dependencies, actor: Actor, name: string): Promise<Schedule> {
  const schedule = await store.get(schedules, scheduleKey(name));
  if (schedule && maySeeSchedule(actor, schedule)) return schedule;
  throw new Problem(404, "not-found", `There is no schedule ${name.slice(0, 80)}.`);
}

/** In the order of their names. */
export async function listSchedules(
  { store }: Dependencies,
  actor: Actor,
  { cluster, limit, next }: { cluster?: string; limit: number; next?: string },
): Promise<Page<Schedule>> {
  const isWanted = ({ version, proposal }: Schedule): boolean => {
    const { name, id } = (version ?? proposal)?.cluster ?? {};
    return cluster === undefined || cluster === name || cluster === id;
  };
  const found: Page<Schedule> = { items: [], next };
  for (let queries = 0; queries < MAX_QUERIES; queries++) {
    const query = { partition: EVERY_SCHEDULE, limit: limit - found.items.length, after: found.next };
    const page = await store.query(schedules, "timeline", query);
    found.items.push(...page.items.filter((schedule) => maySeeSchedule(actor, schedule) && isWanted(schedule)));
    found.next = page.next;
    if (page.next === undefined || found.items.length === limit) break;
  }
  return found;
}
