import { readFileSync, writeFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import { synthesizeDefinitions } from "../../infra/definitions.ts";
import { messageOf } from "../../lib/core/errors.ts";
import { loadRuns, type Runs } from "./bundle.ts";
import type { Verdict } from "./conclude.ts";
import { failDirectTest } from "./direct-tests.ts";
import { DIRECT_TESTS, MUTATIONS, type Mutation } from "./mutations.ts";
import type { Reach } from "./sweep.ts";

const USUAL_SEEDS = "1-50";

/** A mutation that gets through this many seeds has survived. */
const MOST_SEEDS_A_MUTATION = 500;

/** For each mutation, a seed that catches it. CI runs these on the code as it is, and so fails if it gains that fault. */
const PINS_FILE = new URL("pins.json", import.meta.url);
const pins = z.record(z.string(), z.int()).parse(JSON.parse(readFileSync(PINS_FILE, "utf8")));

function range(first: number, last: number) {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function parseSeeds(text: string) {
  return text.split(",").flatMap((part) => {
    const [, first, last = first] = /^(\d{1,6})(?:-(\d{1,6}))?$/.exec(part) ?? [];
    if (!(Number(first) <= Number(last))) throw new InvalidArgumentError("Give numbers or ranges, such as 1-50,92.");
    return range(Number(first), Number(last));
  });
}

const flags = new Command("npm run test:faults --")
  .description(`With no option: seeds ${USUAL_SEEDS}, the pinned seeds, and a crash at every write.`)
  .option("--seed <n>", "repeat one run, and print its story", parseSeeds)
  .option(
    "--seeds <a-b>",
    "run these, and check that the first repeats exactly; with --mutations, try only these",
    parseSeeds,
  )
  .option("--pinned", "also run the seeds that catch the mutations")
  .option("--minutes <n>", "start no further seed after this long", Number)
  .addOption(
    new Option("--sweep [reach]", "crash at every outside call in turn, or every write").choices(["calls", "writes"]),
  )
  .option("--only <words...>", "with --sweep: only the errands whose title has one, such as repair or cce-demo")
  .option("--mutations", "break the code in each known way, and say which check catches it")
  .option("--direct-tests", "check that each scenario which stands in for a rare seed fails under its mutation")
  .option("--pin", "as --mutations, and rewrite each pinned seed that no longer catches its mutation")
  .addOption(
    new Option(
      "--mutation <names...>",
      "run on code that is broken this way; with --mutations, try only these",
    ).choices(Object.keys(MUTATIONS)),
  )
  .option("--report <file>", "write the counts of tests there, as vitest's JSON reporter does")
  .parse()
  .opts<{
    seed?: number[];
    seeds?: number[];
    pinned?: true;
    pin?: true;
    directTests?: true;
    minutes?: number;
    sweep?: true | Reach;
    only?: string[];
    mutations?: true;
    mutation?: string[];
    report?: string;
  }>();

const definitions = synthesizeDefinitions();
const assertionResults = [];
/** In the form of vitest's JSON report, which CI sums. */
const tests = { numTotalTests: 0, numPassedTests: 0, testResults: [{ name: "test/faults", assertionResults }] };

function record(title: string, failures: string[]) {
  tests.numTotalTests++;
  if (failures.length === 0) tests.numPassedTests++;
  else assertionResults.push({ status: "failed", fullName: title, failureMessages: failures });
  for (const failure of failures) console.log(`FAILED ${title}: ${failure}`);
}

function breachesOf({ breaches }: Verdict) {
  return breaches.map(({ check, detail }) => `[${check}] ${detail}`);
}

function printTotals(title: string, counts: Record<string, number>[]) {
  const totals = new Map<string, number>();
  for (const [name, count] of counts.flatMap(Object.entries)) totals.set(name, (totals.get(name) ?? 0) + count);
  console.log(`${[...totals.values()].reduce((sum, count) => sum + count, 0)} ${title}`);
  for (const [name, count] of [...totals].sort(([, a], [, b]) => b - a))
    console.log(`${`${count}`.padStart(9)} ${name}`);
}

async function runSeeds(runs: Runs, seeds: number[], printsStory: boolean) {
  const [first = 1] = seeds;
  const verdicts: Verdict[] = [];
  const stopAt = Date.now() + (flags.minutes ?? Number.POSITIVE_INFINITY) * 60_000;
  for (const seed of new Set(seeds)) {
    if (seed !== first && Date.now() >= stopAt) break;
    const verdict = await runs.runSeed(definitions, seed);
    if (printsStory) console.log(verdict.story.join("\n"));
    record(`seed ${seed}`, breachesOf(verdict));
    verdicts.push({ ...verdict, story: seed === first ? verdict.story : [] });
    if (verdicts.length % 100 === 0) console.log(`${verdicts.length} seeds so far`);
  }
  const { story } = await runs.runSeed(definitions, first);
  record(`seed ${first}`, story.join() === verdicts[0]?.story.join() ? [] : ["a second run told another story"]);

  console.log(`${verdicts.length} seeds`);
  for (const total of ["operations", "outcomes", "faults"] as const)
    printTotals(
      total,
      verdicts.map((verdict) => verdict[total]),
    );
}

async function runSweeps(runs: Runs, reach: Reach) {
  for (const sweep of runs
    .sweeps(definitions, reach)
    .filter(({ title }) => flags.only?.some((word) => title.includes(word)) ?? true)) {
    let count = 0;
    let failed: Verdict | undefined;
    for await (const verdict of sweep.runs) {
      count++;
      if (verdict.breaches.length > 0) failed ??= verdict;
    }
    console.log(failed ? failed.story.join("\n") : `${sweep.title}: ${count - 1} crashes, each survived`);
    record(sweep.title, failed ? breachesOf(failed) : []);
  }
}

/** Tries the pinned seed first. Only the check of the promise that a mutation breaks counts as catching it. */
async function hunt(mutation: Mutation, pinned = 1) {
  const { runSeed } = await loadRuns(mutation);
  for (const seed of new Set([pinned, ...(flags.seeds ?? range(1, MOST_SEEDS_A_MUTATION))])) {
    const { breaches } = await runSeed(definitions, seed);
    const breach = breaches.find(({ check }) => check.startsWith(`${mutation.breaks} `));
    if (breach) return { seed, ...breach };
  }
  throw new Error("it survived every seed");
}

function pin(name: string, seed: number) {
  pins[name] = seed;
  const inOrder = Object.fromEntries(Object.keys(MUTATIONS).map((each) => [each, pins[each]]));
  writeFileSync(PINS_FILE, `${JSON.stringify(inOrder, undefined, 2)}\n`);
}

async function tryEach(attempt: (name: string, mutation: Mutation) => Promise<string | undefined>) {
  for (const [name, mutation] of Object.entries(MUTATIONS)) {
    if (!(flags.mutation ?? [name]).includes(name)) continue;
    try {
      const result = await attempt(name, mutation);
      if (result === undefined) continue;
      console.log(`${name}: ${result}`);
      record(name, []);
    } catch (error) {
      record(name, [messageOf(error)]);
    }
  }
}

async function catchBySeed(name: string, mutation: Mutation) {
  // Hundreds of seeds may pass before one catches it.
  if (pins[name] === undefined && DIRECT_TESTS[name]) return catchByTest(name, mutation);
  const { seed, check, detail } = await hunt(mutation, pins[name]);
  if (flags.pin) pin(name, seed);
  if (seed !== pins[name]) throw new Error(`seed ${seed} catches it, but is not the pinned one. Run this with --pin.`);
  return `caught at seed ${seed} by [${check}] ${detail}`;
}

async function catchByTest(name: string, mutation: Mutation) {
  const test = DIRECT_TESTS[name];
  return test && `caught by ${await failDirectTest(mutation, test)}`;
}

if (flags.directTests) await tryEach(catchByTest);
else if (flags.mutations || flags.pin) await tryEach(catchBySeed);
else {
  const runs = await loadRuns(MUTATIONS[flags.mutation?.[0] ?? ""]);
  const isUsual = !(flags.seed || flags.seeds || flags.pinned || flags.sweep);
  const asked = flags.seed ?? flags.seeds ?? (isUsual ? parseSeeds(USUAL_SEEDS) : []);
  const seeds = [...asked, ...(flags.pinned || isUsual ? Object.values(pins) : [])];
  if (seeds.length > 0) await runSeeds(runs, seeds, flags.seed !== undefined);
  if (flags.sweep || isUsual) await runSweeps(runs, flags.sweep === true ? "calls" : (flags.sweep ?? "writes"));
}

if (flags.report) writeFileSync(flags.report, JSON.stringify(tests));
console.log(`${tests.numPassedTests} passed, ${tests.numTotalTests - tests.numPassedTests} failed`);
process.exitCode = Number(tests.numPassedTests < tests.numTotalTests);
