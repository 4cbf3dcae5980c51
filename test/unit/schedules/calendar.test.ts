import { Cron } from "croner";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isoTime } from "../../../lib/core/clock.ts";
import { Calendar, take } from "../../../lib/core/schedules/calendar.ts";
import { DAY, MINUTE } from "../../../lib/core/schedules/zone.ts";

function calendarOf(timezone: string, crons: string[], skipDates: string[] = []) {
  return new Calendar({ timezone, rules: crons.map((cron, size) => ({ cron, size })), skipDates });
}

function timesAfter(calendar: Calendar, from: string, count: number) {
  return take(calendar.after(Date.parse(from)), count).map(({ at }) => isoTime(at).slice(5, 16));
}

describe("a calendar", () => {
  it.each([
    [
      "a skipped time fires when the gap ends",
      "America/New_York",
      "30 2 * * *",
      "2027-03-13",
      "03-13T07:30 03-14T07:00 03-15T06:30",
    ],
    ["several skipped times fire once", "America/New_York", "*/20 2 * * *", "2027-03-14", "03-14T07:00 03-15T06:00"],
    ["a repeated time fires once", "America/New_York", "30 1 * * *", "2027-11-07", "11-07T05:30 11-08T06:30"],
    ["so does each of a list", "America/New_York", "0,30 1 * * *", "2027-11-07", "11-07T05:00 11-07T05:30 11-08T06:00"],
    ["a gap may be half an hour", "Australia/Lord_Howe", "15 2 * * *", "2027-10-02", "10-02T15:30 10-03T15:15"],
    ["a gap may start at midnight", "America/Havana", "0 0 * * SUN", "2027-03-13", "03-14T05:00 03-21T04:00"],
    ["a gap may end at midnight", "America/Nuuk", "30 23 * * SAT", "2027-03-27", "03-28T01:00 04-04T00:30"],
    ["a leap day is found", "UTC", "0 0 29 FEB *", "2028-03-01", "02-29T00:00"],
  ])("%s", (_, zone, cron, from, expected) => {
    const times = expected.split(" ");
    expect(timesAfter(calendarOf(zone, [cron]), from, times.length)).toEqual(times);
  });

  it("skips dates by the schedule's zone, and not by UTC", () => {
    const calendar = calendarOf("Asia/Shanghai", ["0 7 * * *", "0 20 * * *"], ["2027-01-01"]);
    expect(timesAfter(calendar, "2026-12-31", 3)).toEqual(["12-31T12:00", "01-01T23:00", "01-02T12:00"]);
  });

  it("names the same times as croner where clocks do not change", () => {
    const cron = fc.tuple(
      fc.constantFrom("0", "15,45", "10-50/20"),
      fc.constantFrom("8", "*/9", "22-23"),
      fc.constantFrom("*", "1", "28-31", "L", "15W", "*/10"),
      fc.constantFrom("*", "FEB-MAY", "1,7"),
      fc.constantFrom("*", "MON-FRI", "sat,sun", "7", "FRI#2", "5L"),
    );
    const property = fc.property(cron, fc.integer({ min: 0, max: 3000 }), (fields, days) => {
      const from = Date.parse("2027-01-01T03:21:09Z") + days * DAY;
      const expected = new Cron(fields.join(" "), { timezone: "Asia/Kathmandu" }).nextRuns(12, new Date(from));
      const firings = take(calendarOf("Asia/Kathmandu", [fields.join(" ")]).after(from), 12);
      expect(firings.map(({ at }) => at)).toEqual(expected.map(Number));
    });
    fc.assert(property, { seed: 4, numRuns: 100 });
  });

  const CHANGES = [
    ["America/New_York", "2027-03-14T07:00Z"],
    ["America/New_York", "2027-11-07T06:00Z"],
    ["Australia/Lord_Howe", "2027-04-03T15:00Z"],
    ["Australia/Lord_Howe", "2027-10-02T15:30Z"],
    ["America/Havana", "2027-03-14T05:00Z"],
    ["America/Havana", "2027-11-07T05:00Z"],
    ["America/Nuuk", "2027-03-28T01:00Z"],
    ["America/Nuuk", "2027-10-31T01:00Z"],
    ["Antarctica/Troll", "2027-03-28T01:00Z"],
    ["Antarctica/Troll", "2027-10-31T01:00Z"],
    ["Pacific/Apia", "2011-12-30T10:00Z"],
  ];

  it.each(CHANGES)("agrees with somebody who watches the clock in %s around %s", (timeZone, change) => {
    const start = Date.parse(change) - 240 * MINUTE;
    const clockFace = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
    const shown = Array.from({ length: 481 }, (_, minute) =>
      Date.parse(`${clockFace.format(start + minute * MINUTE).replace(" ", "T")}Z`),
    );
    expect(Number(shown.at(-1)) - Number(shown[0])).not.toBe(480 * MINUTE);

    const rule = fc.record({
      minutes: fc.subarray([0, 15, 29, 30, 59], { minLength: 1 }),
      hours: fc.subarray([0, 1, 2, 3, 22, 23], { minLength: 1 }),
    });
    const probe = fc.integer({ min: 0, max: 480 * 60 }).map((seconds) => start + seconds * 1000);
    const property = fc.property(fc.array(rule, { minLength: 1, maxLength: 3 }), probe, (rules, moment) => {
      // Each minute, the watcher acts on the last rule among the times that the clock has passed for the first time.
      const expected: { at: number; size: number }[] = [];
      let passed = Number(shown[0]);
      for (const [minute, time] of shown.entries()) {
        let size = -1;
        while (passed < time) {
          passed += MINUTE;
          const date = new Date(passed);
          const index = rules.findLastIndex(
            ({ minutes, hours }) => minutes.includes(date.getUTCMinutes()) && hours.includes(date.getUTCHours()),
          );
          if (index >= 0) size = index;
        }
        if (size >= 0) expected.push({ at: start + minute * MINUTE, size });
      }
      const calendar = calendarOf(
        timeZone,
        rules.map(({ minutes, hours }) => `${minutes} ${hours} * * *`),
      );
      expect([...calendar.after(moment, start + 480 * MINUTE)]).toEqual(expected.filter(({ at }) => at > moment));
      expect([...calendar.upTo(moment, start)].reverse()).toEqual(expected.filter(({ at }) => at <= moment));
    });
    fc.assert(property, { seed: 4, numRuns: 60 });
  });
});
