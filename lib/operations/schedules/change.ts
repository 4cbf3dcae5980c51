import type { Actor } from "../../core/config/tokens.ts";
import { Conflict, messageOf } from "../../core/errors.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import { type Schedule, type ScheduleRecord, schedules, type Version } from "../../core/records/schedule.ts";
import { Calendar, take } from "../../core/schedules/calendar.ts";
import type { Source } from "../../core/views/operation.ts";
import { advanceSchedule, withProposalExpired } from "./advance.ts";
import { readSchedule } from "./read.ts";

const MAX_ATTEMPTS = 5;

export interface ScheduleCommand {
  name: string;
  actor: Actor;
  source: Source;
}

/** Acts on a record that a person has just changed. It was written as due, so the tick does whatever this cannot. */
export async function actOnChange(deps: Dependencies, schedule: Schedule): Promise<Schedule> {
  try {
    return await advanceSchedule(deps, schedule);
  } catch (error) {
    deps.log.warn("left for the next tick", {
      kind: schedules.name,
      partition: schedule.name,
      error: messageOf(error),
    });
    return schedule;
  }
}

/** Applies `change`, afresh if another writer got in first. */
export async function changeSchedule(
  deps: Dependencies,
  { name, actor }: ScheduleCommand,
  change: (current: Schedule) => Promise<Schedule> | Schedule,
): Promise<Schedule> {
  for (let attempt = 1; ; attempt++) {
    const changed = await change(withProposalExpired(deps, await readSchedule(deps, actor, name)));
    try {
      return await actOnChange(deps, await deps.store.replace(schedules, { ...changed, wakeAt: deps.clock.now() }));
    } catch (error) {
      if (!(error instanceof Conflict) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

/** The record with this version in force. Nothing past fires, unless `appliesNow` asks for the size that stands now. */
export function withVersion<S extends ScheduleRecord>(
  schedule: S,
  version: Version,
  appliesNow: boolean,
  now: number,
): S {
  const { version: earlier, pausedBy, firedThrough } = schedule;
  const replaced = { ...schedule, version, proposal: undefined };
  if (appliesNow) {
    const standing = new Calendar(version.definition).latest(now);
    return { ...replaced, retryAt: undefined, firedThrough: standing ? standing.at - 1 : now };
  }
  if (earlier?.id === version.id) return replaced;
  // A save in the seconds between a firing's time and the tick must not swallow that firing.
  const [owed] =
    earlier && pausedBy === undefined ? take(new Calendar(earlier.definition).upTo(now, firedThrough), 1) : [];
  return { ...replaced, retryAt: undefined, firedThrough: owed ? owed.at - 1 : now };
}
