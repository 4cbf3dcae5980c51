import { expect, it } from "vitest";
import { readDocument } from "../../lib/core/input/document.ts";

it.each([
  ["*hunter2", /starts with \* in quotes/],
  ["|hunter2", /line 1, column \d+: .* in quotes/],
  ['"\\Uhunter2x"', /line 1, column \d+: has an unknown escape/],
  ["hunter2\nsecret: again", /line 2, column 1: repeats a key/],
])("says how to mend the YAML value %j without quoting it", (value, advice) => {
  const read = () => readDocument(Buffer.from(`secret: ${value}\n`), "The file");

  expect(read).toThrow(advice);
  expect(read).not.toThrow(/hunter2/);
});
