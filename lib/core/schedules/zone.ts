import { z } from "zod";
import { didYouMean } from "../input/nearest.ts";

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;

/** What a clock on the wall shows, as the milliseconds at which a clock in UTC shows the same. */
export type LocalTime = number;

export function midnightOf(time: LocalTime): LocalTime {
  return Math.floor(time / DAY) * DAY;
}

/** `Mon 2027-03-01 08:00`. */
export function formatLocal(time: LocalTime): string {
  const date = new Date(time);
  return `${date.toUTCString().slice(0, 3)} ${date.toISOString().slice(0, 16).replace("T", " ")}`;
}

/** The local times from `start` up to `end` do not exist: at `moment` the clocks go from one to the other. */
export interface Gap {
  moment: number;
  start: LocalTime;
  end: LocalTime;
}

/** No zone changes its clocks twice in this time. */
const STEADY = 7 * DAY;

/** Turns moments into an IANA zone's local times, and back. */
export class Zone {
  private readonly format: Intl.DateTimeFormat;

  constructor(name: string) {
    this.format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
  }

  localTimeAt(moment: number): LocalTime {
    return moment + this.offsetAt(moment);
  }

  /** When the clocks first show this time or a later one: the end of a gap, or the first of two showings. */
  momentOf(time: LocalTime): number {
    const candidates = [time - this.offsetAt(time - DAY), time - this.offsetAt(time + DAY)].sort((a, b) => a - b);
    return candidates.find((moment) => this.localTimeAt(moment) === time) ?? this.changeBetween(time - DAY, time + DAY);
  }

  *gapsBetween(from: number, to: number): Generator<Gap> {
    let offset = this.offsetAt(from);
    for (let early = Math.floor(from / MINUTE) * MINUTE; early < to; early += STEADY) {
      const later = this.offsetAt(early + STEADY);
      if (later > offset) {
        const moment = this.changeBetween(early, early + STEADY);
        yield { moment, start: moment + offset, end: moment + later };
      }
      offset = later;
    }
  }

  private offsetAt(moment: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.format.format(moment)) ?? [];
    return (sign === "-" ? -MINUTE : MINUTE) * (Number(hours) * 60 + Number(minutes));
  }

  /** The first minute that has the later offset. */
  private changeBetween(early: number, late: number): number {
    if (late - early <= MINUTE) return late;
    const middle = early + Math.floor((late - early) / MINUTE / 2) * MINUTE;
    const isBefore = this.offsetAt(middle) === this.offsetAt(early);
    return isBefore ? this.changeBetween(middle, late) : this.changeBetween(early, middle);
  }
}

/** Intl also takes abbreviations, and would read CST as Chicago's time for somebody who meant China's. */
function isZoneName(name: string): boolean {
  if (!name.includes("/")) return name.toUpperCase() === "UTC";
  try {
    return Boolean(new Zone(name));
  } catch {
    return false;
  }
}

function explainZone(name: string): string {
  const isOffsetOrAbbreviation = /^([A-Z]{2,4}|(UTC|GMT)? ?[+-][\d:]+)$/.test(name);
  if (isOffsetOrAbbreviation) return "must be an IANA zone such as Asia/Shanghai, and not an abbreviation or an offset";
  // The name that people look for first, and whose nearest spelling is Beirut.
  const known = /beijing|china/i.test(name) ? ["Asia/Shanghai"] : ["UTC", ...Intl.supportedValuesOf("timeZone")];
  return `is not an IANA time zone${didYouMean(name, known)}`;
}

export const zoneName = z
  .string({ error: "is required: an IANA zone such as Asia/Shanghai, or UTC" })
  .trim()
  .superRefine((name, context) => {
    if (!isZoneName(name)) context.addIssue({ code: "custom", message: explainZone(name) });
  });
