import { expect, test } from "vitest";
import { sentence } from "../../../lib/core/errors.ts";
import { availabilityOf, waitedMs, workedMs } from "../../../web/operations/times.ts";
import { matcherFor, sorted } from "../../../web/parts/search.ts";

const ROWS = {
  well: { texts: ["web-1", "team=ML"], states: ["ready"] },
  sick: { texts: ["web-2", undefined, "gpu=a10:NoSchedule"], states: ["not-ready", "cordoned"] },
  changed: { texts: ["db-1", "team=ml"], states: ["ready", "drifted"] },
};

test.each([
  ["", ["well", "sick", "changed"]],
  ["ready", ["well", "changed"]],
  ["not ready", ["sick"]],
  ["NotReady web", ["sick"]],
  ["cordon", ["sick"]],
  ["drifted", ["changed"]],
  ["gpu", ["sick"]],
  ["  team=ml   WEB ", ["well"]],
  ["web drifted", []],
  [".*", []],
])("a search for %j finds %j", (search, names) => {
  expect(Object.keys(ROWS).filter((name) => matcherFor(search)(ROWS[name]))).toEqual(names);
});

test("names sort by their numbers, either way", () => {
  const names = ["n-10", "n-9", "n-100"];
  expect(sorted(names, String)).toEqual(["n-9", "n-10", "n-100"]);
  expect(sorted(names, String, true)).toEqual(["n-100", "n-10", "n-9"]);
});

const at = (seconds: number) => new Date(seconds * 1000).toISOString();

test.each([
  [50, 0, 50],
  [130, 30, 100],
  [500, 100, 400],
  [920, 120, 800],
])("at %i s, an operation that waited twice has worked %i s and waited %i s", (seconds, worked, waited) => {
  const waits = [
    { from: at(0), to: at(100) },
    { from: at(200), to: at(900) },
  ];
  const operation = { createdAt: at(0), waits };
  expect([workedMs(operation, seconds * 1000), waitedMs(operation, seconds * 1000)]).toEqual([
    worked * 1000,
    waited * 1000,
  ]);
});

test("a pool gets back only those nodes of a wave that came out well", () => {
  const pools = (availableBefore, available) => [
    { name: "web", size: 10, maxUnavailable: 2, availableBefore, available },
  ];
  const operation = {
    targets: Object.entries({ a: "succeeded", b: "kept", c: "pending" }).map(([id, outcome]) => ({ id, outcome })),
    waves: [
      { startedAt: at(100), endedAt: at(200), targets: ["a", "b"], pools: pools(10, 8) },
      { startedAt: at(210), targets: ["c"], pools: pools(9, 8) },
    ],
  };

  const points = availabilityOf(operation, "web", 400_000);

  expect(points.map(({ at, available, floor }) => [at / 1000, available, floor])).toEqual([
    [90, 10, 8],
    [100, 8, 8],
    [200, 9, 8],
    [210, 8, 8],
    [400, 8, 8],
  ]);
});

test.each([
  ["It failed", "It failed."],
  ["It failed.\n", "It failed."],
  ["Is it up?", "Is it up?"],
])("%j ends its sentence once", (text, whole) => expect(sentence(text)).toBe(whole));
