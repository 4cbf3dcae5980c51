import { expect, test } from "vitest";
import { erasurePhrases } from "../../lib/core/views/phrases.ts";

test("a disk that one occasion erases twice is named once", () => {
  const system = { disk: "system", when: "undo" } as const;

  expect(erasurePhrases([system, { disk: "data", device: "/dev/vdb", when: "undo" }, system])).toEqual([
    "erases the system disk and the data disk /dev/vdb if the join is undone",
  ]);
});
