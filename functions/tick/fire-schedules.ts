import { isoTime } from "../../lib/core/clock.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { EVERY_SCHEDULE, schedules } from "../../lib/core/records/schedule.ts";
import { advanceSchedule } from "../../lib/operations/schedules/advance.ts";
import { eachDue } from "./each-due.ts";

/** The index is in the order of when each schedule next needs a look, so the others are never read. */
export function fireSchedules(deps: Dependencies): Promise<void> {
  const range = { partition: EVERY_SCHEDULE, upTo: isoTime(deps.clock.now()) };
  return eachDue(deps, schedules, range, (schedule) => advanceSchedule(deps, schedule));
}
