// Sums vitest's JSON reports. A skipped test, a file that did not load and a missing report each count as a failure.
import { existsSync, readFileSync } from "node:fs";

let passed = 0;
let failed = 0;
for (const path of process.argv.slice(2)) {
  if (!existsSync(path)) {
    failed += 1;
    continue;
  }
  const { numTotalTests, numPassedTests, testResults } = JSON.parse(readFileSync(path, "utf8"));
  const broken = testResults.filter((file) => file.status === "failed" && file.assertionResults.length === 0);
  passed += numPassedTests;
  failed += numTotalTests - numPassedTests + broken.length;
}
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
