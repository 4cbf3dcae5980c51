import { writeFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { synthesizeDefinitions } from "../../infra/definitions.ts";
import { messageOf } from "../../lib/core/errors.ts";
import { loadRuns } from "./bundle.ts";
import type { Verdict } from "./conclude.ts";
import { MUTATIONS, type Mutation } from "./mutations.ts";
import type { Reach } from "./sweep.ts";

const USUAL_SEEDS = "1-50";

/** A mutation that gets through this many seeds has survived. */
const MOST_SEEDS_A_MUTATION = 300;

function parseSeeds(text: string) {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text) ?? [];
  if (!(Number(first) <= Number(last))) throw new InvalidArgumentError("Give a number, or a range such as 1-50.");
  return { first: Number(first), last: Number(last) };
}
type Seeds = ReturnType<typeof parseSeeds>;

const flags = new Command("npm run test:faults --")
  .description(`With no option: seeds ${USUAL_SEEDS}, and a crash at every write.`)
  .option("--seed <n>", "repeat one run, and print its story", parseSeeds)
  .option("--seeds <a-b>", "run these seeds, and check that the first repeats exactly", parseSeeds)
  .option("--minutes <n>", "start no further seed after this long", Number)
  .option("--sweep", "crash at every outside call in turn")
  .option("--mutations", "break the code in each known way, and say which check catches it")
  .addOption(
    new Option("--mutation <name>", "run on code that is broken this way; with --mutations, try only this one").choices(
      Object.keys(MUTATIONS),
    ),
  )
  .option("--report <file>", "write the counts of tests there, as vitest's JSON reporter does")
  .parse()
  .opts<{
    seed?: Seeds;
    seeds?: Seeds;
    minutes?: number;
    sweep?: true;
    mutations?: true;
    mutation?: string;
    report?: string;
  }>();

const definitions = synthesizeDefinitions();
const runs = await loadRuns(MUTATIONS[flags.mutation ?? ""]);
const tests = { numTotalTests: 0, numPassedTests: 0, testResults: [] };

function record(title: string, failures: string[]) {
  tests.numTotalTests++;
  if (failures.length === 0) tests.numPassedTests++;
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

async function runSeeds({ first, last }: Seeds, printsStory: boolean) {
  const verdicts: Verdict[] = [];
  const stopAt = Date.now() + (flags.minutes ?? Number.POSITIVE_INFINITY) * 60_000;
  for (let seed = first; seed <= last && (seed === first || Date.now() < stopAt); seed++) {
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

async function runSweeps(reach: Reach) {
  for (const sweep of runs.sweeps(definitions, reach)) {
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

/** Only the check of the promise that a mutation breaks counts as catching it. */
async function hunt(mutation: Mutation) {
  const { runSeed } = await loadRuns(mutation);
  for (let seed = 1; seed <= MOST_SEEDS_A_MUTATION; seed++) {
    const { breaches } = await runSeed(definitions, seed);
    const breach = breaches.find(({ check }) => check.startsWith(`${mutation.breaks} `));
    if (breach) return `caught at seed ${seed} by [${breach.check}] ${breach.detail}`;
  }
  throw new Error(`it survived ${MOST_SEEDS_A_MUTATION} seeds`);
}

async function runMutations() {
  for (const [name, mutation] of Object.entries(MUTATIONS)) {
    if (name !== (flags.mutation ?? name)) continue;
    try {
      console.log(`${name}: ${await hunt(mutation)}`);
      record(name, []);
    } catch (error) {
      record(name, [messageOf(error)]);
    }
  }
}

const isUsual = !(flags.seed || flags.seeds || flags.sweep || flags.mutations);
const seeds = flags.seed ?? flags.seeds ?? (isUsual && parseSeeds(USUAL_SEEDS));
if (seeds) await runSeeds(seeds, flags.seed !== undefined);
if (flags.sweep || isUsual) await runSweeps(isUsual ? "writes" : "calls");
if (flags.mutations) await runMutations();

if (flags.report) writeFileSync(flags.report, JSON.stringify(tests));
console.log(`${tests.numPassedTests} passed, ${tests.numTotalTests - tests.numPassedTests} failed`);
process.exitCode = Number(tests.numPassedTests < tests.numTotalTests);
