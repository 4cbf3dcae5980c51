import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { readDocument } from "../../../lib/core/input/document.ts";
import { CLUSTERS, start } from "../../support/scenario.ts";
import { members, operationsOf, runUntil, save, show } from "./set-up.ts";

const EXAMPLE = readDocument(readFileSync("examples/schedule.yaml"), "The example") as object;

/** Shanghai time. Friday is New Year's Day, which the example skips. */
const WEEK: [string, number][] = [
  ...["2026-12-28", "2026-12-29", "2026-12-30", "2026-12-31"].flatMap((day): [string, number][] => [
    [`${day}T08:00`, 10],
    [`${day}T20:00`, 2],
  ]),
  ["2027-01-02T20:00", 2],
  ["2027-01-03T20:00", 2],
  ["2027-01-04T08:00", 10],
];

it.each(CLUSTERS)("keeps a pool of %s at the example's sizes for a week", async (clusterId) => {
  const harness = start({ startAt: Date.parse("2026-12-28T07:00+08:00") });
  const standby = harness.simulator.addInstances({ cluster: clusterId, count: 2 });
  // CCE erases a data disk as well.
  const saved = await save(harness, { ...EXAMPLE, clusterId, standby, confirmDataDiskWipe: clusterId === "cce-demo" });
  expect(saved.status).toBe("active");

  let before = 0;
  for (const [time, size] of WEEK) {
    const at = Date.parse(`${time}+08:00`);
    await runUntil(harness, new Date(at - 11 * 60_000).toISOString());
    expect(members(harness, clusterId), `before ${time}`).toHaveLength(before);
    await runUntil(harness, new Date(at - 1000).toISOString());
    expect(members(harness, clusterId), `by ${time}`).toHaveLength(Math.max(before, size));
    await harness.wait(3600);

    const pool = members(harness, clusterId);
    expect(
      pool.map(({ phase, node }) => [phase, node?.metadata.labels.shift, node?.spec.unschedulable]),
      time,
    ).toEqual(Array(size).fill(["running", "day", undefined]));
    expect(pool.map(({ id }) => id)).toEqual(expect.arrayContaining(standby));
    before = size;
  }

  const { history } = await show(harness);
  expect(history.toReversed().map(({ at, size, status }) => [Date.parse(at), size, status])).toEqual(
    WEEK.map(([time, size]) => [Date.parse(`${time}+08:00`), size, "succeeded"]),
  );
  expect(await operationsOf(harness)).toHaveLength(WEEK.length);
  expect(standby.map((id) => harness.simulator.instance(id).diskWipes)).toEqual([1, 1]);
  const strays = harness.simulator.state().instances.filter(({ bought, exists, pool }) => bought && exists && !pool);
  expect(strays).toEqual([]);
});
