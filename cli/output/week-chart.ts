import { Calendar, type Timetable } from "../../lib/core/schedules/calendar.ts";
import { DAY, formatLocal } from "../../lib/core/schedules/zone.ts";
import { type Line, styled } from "./screen.ts";

const ROWS = 5;
const BLOCKS = " ▁▂▃▄▅▆▇█";
const EIGHTHS = BLOCKS.length - 1;
const COLUMNS_A_DAY = [24, 12, 8, 6];
const FEWEST_COLUMNS_A_DAY = 4;
const MARGIN = 8;

/** The largest size in each stretch of time, so that a short peak still shows. */
function peaks(calendar: Calendar, edges: number[]): number[] {
  let size = calendar.latest(edges[0] ?? 0)?.size ?? 0;
  return edges.slice(1).map((end, index) => {
    const firings = [...calendar.after(edges[index] ?? end, end)];
    const peak = Math.max(size, ...firings.filter(({ at }) => at < end).map((firing) => firing.size));
    size = firings.at(-1)?.size ?? size;
    return peak;
  });
}

/** The pool's size over the seven days from `now`, as bars over the schedule's own days. */
export function weekChart(timetable: Timetable, now: number, width: number): Line[] {
  const calendar = new Calendar(timetable);
  const perDay = COLUMNS_A_DAY.find((count) => 7 * count + MARGIN < width) ?? FEWEST_COLUMNS_A_DAY;
  const step = DAY / perDay;
  const first = Math.floor(calendar.zone.localTimeAt(now) / step);
  const times = Array.from({ length: 7 * perDay + 1 }, (_, index) => (first + index) * step);
  const sizes = peaks(
    calendar,
    times.map((time) => Math.max(now, calendar.zone.momentOf(time))),
  );

  const top = Math.max(1, ...sizes);
  const heightOf = (size: number): number => Math.ceil((size / top) * ROWS * EIGHTHS);
  const labelWidth = String(top).length;
  const bars = Array.from({ length: ROWS }, (_, index): Line => {
    const floor = (ROWS - 1 - index) * EIGHTHS;
    const ending = sizes.filter((size) => heightOf(size) > floor && heightOf(size) <= floor + EIGHTHS);
    const label =
      ending.length > 0 ? `${String(Math.max(...ending)).padStart(labelWidth)} ┤` : "│".padStart(labelWidth + 2);
    const blocks = sizes.map((size) => BLOCKS[Math.min(Math.max(heightOf(size) - floor, 0), EIGHTHS)]);
    return [styled("dim", label), styled("cyan", blocks.join(""))];
  });

  const starts = times.slice(0, -1);
  const axis = starts.map((time) => (time % DAY === 0 ? "┬" : "─")).join("");
  // The week starts in the middle of a day, which is named if there is room before the next.
  const days = starts.map((time, index) => {
    const room = perDay - ((first + index) % perDay);
    if (index > 0 && room < perDay) return "";
    return (room > 3 ? formatLocal(time).slice(0, 3) : "").padEnd(room);
  });
  return [
    ...bars,
    styled("dim", `${"0".padStart(labelWidth)} └${axis}`),
    styled("dim", " ".repeat(labelWidth + 2) + days.join("").trimEnd()),
  ];
}
