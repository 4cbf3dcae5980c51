import type { VNode } from "preact";
import { eachItem, type FiringView, type ScheduleView } from "../../lib/client/index.ts";
import { counted } from "../../lib/client/phrases.ts";
import { Loaded } from "../parts/loaded.tsx";
import { useLoad } from "../use-load.ts";

const WEEK_MS = 7 * 24 * 3_600_000;
/** Every zone's midnight falls on one of these. */
const QUARTER_HOUR_MS = 900_000;

/** The midnights of the coming week in a zone, each with the day that it begins. */
function midnights(start: number, timeZone: string): { at: number; day: string }[] {
  const { format } = new Intl.DateTimeFormat("en-GB", { weekday: "short", timeZone });
  const first = Math.ceil(start / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
  return Array.from({ length: WEEK_MS / QUARTER_HOUR_MS }, (_, index) => first + index * QUARTER_HOUR_MS)
    .map((at) => ({ at, day: format(at) }))
    .filter(({ at, day }) => day !== format(at - QUARTER_HOUR_MS));
}

function Chart({ schedule, firings }: { schedule: ScheduleView; firings: FiringView[] }): VNode {
  const { asOf, current, timezone, status } = schedule;
  const start = Date.parse(asOf);
  const percentOf = (at: number): number => (100 * (at - start)) / WEEK_MS;
  const steps = [...(current ? [{ ...current, at: asOf }] : []), ...firings];
  const sizes = [...new Set(steps.map(({ size }) => size))].sort((a, b) => a - b);
  const top = Math.max(1, ...sizes);
  const heightOf = (size: number): number => (100 * size) / top;
  const [first] = steps;
  if (!first) return <p class="muted">No rule fires in the coming week.</p>;

  const left = percentOf(Date.parse(first.at));
  const moves = steps.map(({ at, size }) => `H${percentOf(Date.parse(at))}V${100 - heightOf(size)}`);
  const line = `M${left},${100 - heightOf(first.size)}${moves.join("")}H100`;
  const summary = `The coming week: ${counted(firings.length, "firing")}, with sizes of ${sizes.join(", ")}`;
  return (
    <div class={status === "active" ? "week" : "week inactive"} role="img" aria-label={summary}>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="area" d={`${line}V100H${left}Z`} />
        <path class="line" d={line} />
      </svg>
      {(sizes.length <= 3 ? sizes : [sizes[0] ?? 0, top]).map((size) => (
        <span key={size} class="level" style={{ bottom: `${heightOf(size)}%` }}>
          {size}
        </span>
      ))}
      {midnights(start, timezone).map(({ at, day }) => (
        <span key={at} class="day" style={{ left: `${percentOf(at)}%` }}>
          {percentOf(at) < 94 && <span>{day}</span>}
        </span>
      ))}
    </div>
  );
}

/** The size that the rules give the pool over the next seven days, in the schedule's own zone. */
export function WeekChart({ name, version }: { name: string; version: string }): VNode {
  const load = useLoad(version, async (client, options) => {
    const schedule = await client.schedules.get(name, options);
    const firings: FiringView[] = [];
    for await (const firing of eachItem(({ next }) => client.schedules.firings(name, { next, count: 200 }, options))) {
      if (Date.parse(firing.at) > Date.parse(schedule.asOf) + WEEK_MS) break;
      firings.push(firing);
    }
    return { schedule, firings };
  });
  return (
    <div class="card padded">
      <Loaded load={load}>{(week) => <Chart {...week} />}</Loaded>
    </div>
  );
}
