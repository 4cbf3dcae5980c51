// Sums vitest's JSON reports, and names what failed, so that the end of a log is enough to act on.
// A skipped test, a file that did not load and a missing report each count as a failure.
import { existsSync, readFileSync } from "node:fs";
import { relative } from "node:path";

const SHOWN = 10;

function failuresOf({ name, status, message, assertionResults }) {
  const file = relative(".", name);
  if (status === "failed" && assertionResults.length === 0) return [{ title: file, cause: message }];
  return assertionResults
    .filter((test) => test.status !== "passed")
    .map((test) => ({
      title: `${file}: ${test.fullName}`,
      cause: test.failureMessages?.[0] ?? (message || test.status),
    }));
}

/** The start of an error, and the line of the test that it came from. */
function brief(cause) {
  const lines = cause.split("\n");
  const said = lines.filter((line) => !/^\s+at /.test(line)).join(" ");
  return `${said.slice(0, 300)} ${/[\w-]+\.test\.ts:\d+/.exec(cause) ?? ""}`;
}

let passed = 0;
const failures = [];
for (const path of process.argv.slice(2)) {
  if (!existsSync(path)) {
    failures.push({ title: path, cause: "The runner wrote no report." });
    continue;
  }
  const { numPassedTests, testResults } = JSON.parse(readFileSync(path, "utf8"));
  passed += numPassedTests;
  failures.push(...testResults.flatMap(failuresOf));
}
for (const { title, cause } of failures.slice(0, SHOWN)) console.log(`FAILED: ${title}\n  ${brief(cause)}`);
console.log(`${passed} passed, ${failures.length} failed`);
process.exitCode = failures.length > 0 || passed === 0 ? 1 : 0;
