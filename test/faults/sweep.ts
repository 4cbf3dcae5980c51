import type { Definitions } from "../../lib/core/asl.ts";
import type { Call } from "./calls.ts";
import { conclude } from "./conclude.ts";
import { Dice } from "./dice.ts";
import { type Errand, errandsOn, MACHINE, OTHER_POOL } from "./errands.ts";
import { inflict } from "./injectors/call-faults.ts";
import { Trial } from "./trial.ts";
import { submit } from "./workload/client.ts";
import { configurePool, sicken } from "./workload/upkeep.ts";
import { addMachine, addPool, CLUSTERS, HOSTS_CLUSTER } from "./workload/world.ts";

/** A crash after a read leaves what a crash after the write before it does, so `writes` is the short way. */
export type Reach = "calls" | "writes";

/** Short, since a longer wait adds only more of the same polls. */
const TIMING = {
  joinSeconds: [12, 12],
  registrationLeadSeconds: [6, 6],
  detachSeconds: [8, 8],
  rebootSeconds: [8, 8],
} satisfies Record<string, [number, number]>;

const LONGEST_SECONDS = 4 * 3600;

/** How much of each thing the clouds hold and bill. Ids are drawn, so they differ from run to run. */
function holdingsOf({ simulator }: Trial) {
  const { pools, nodeGroups, instances } = simulator.state();
  return JSON.stringify({
    clusters: simulator.model.clusters.size,
    networks: simulator.networkIds().length,
    pools: pools.map(({ size, desired }) => [size, desired]),
    nodeGroups: nodeGroups.map(({ size }) => size),
    machines: instances.filter(({ exists }) => exists).length,
  });
}

/** The handler that makes the `fatalCall`th call dies as that call takes effect. Also returns every call made. */
async function runErrand(definitions: Definitions, clusterId: string, errand: Errand, fatalCall = 0) {
  const trial = new Trial(definitions, { seed: 1, timing: TIMING });
  addPool(trial, clusterId, { name: OTHER_POOL });
  const id = addMachine(trial, MACHINE, { cluster: clusterId, ...errand.machine });
  const node = trial.witness.see(id).node?.metadata.name;
  if (node) trial.simulator.kubernetes(clusterId).addPod({ node });

  const run = async (request: object) => {
    const body = JSON.parse(JSON.stringify({ clusterId, ...request }).replaceAll(MACHINE, id));
    await trial.settle(submit(trial, "/v1/operations", body));
    await trial.muster.until(() => trial.isAtRest, LONGEST_SECONDS);
  };
  if (errand.first) await run(errand.first);

  const calls: Call[] = [];
  trial.injectors.call = (invocation, call, send) => {
    if (calls.push(call) !== fatalCall) return send();
    return inflict("death after a call", { trial, dice: new Dice(1, "sweep"), invocation, call, send });
  };
  if (errand.request) await run(errand.request);
  else {
    configurePool(trial, clusterId, "workers", { repair: { afterMinutes: 1 } });
    sicken(trial, [id], "reboot");
    await trial.time.run(3600, () => trial.witness.operations.size > 0);
    await trial.muster.until(() => trial.isAtRest, LONGEST_SECONDS);
  }

  const outcomes = [...new Set(trial.witness.reports.map(({ outcome }) => outcome))].join();
  const verdict = await conclude(trial);
  const isInDoubt = fatalCall > 0 && outcomes === errand.inDoubt && trial.simulator.instance(id).reboots === 0;
  if (outcomes !== errand.outcome && !isInDoubt)
    verdict.breaches.push({ check: "same-outcome", detail: `it ended ${outcomes}` });
  if (calls.length < fatalCall) verdict.breaches.push({ check: "same-calls", detail: "the crash never came" });
  return { verdict, calls, holdings: holdingsOf(trial) };
}

async function* sweep(definitions: Definitions, clusterId: string, errand: Errand, reach: Reach) {
  const clean = await runErrand(definitions, clusterId, errand);
  yield clean.verdict;
  for (const [index, { isWrite }] of clean.calls.entries()) {
    if (!isWrite && reach === "writes") continue;
    const { verdict, holdings } = await runErrand(definitions, clusterId, errand, index + 1);
    if (holdings !== clean.holdings)
      verdict.breaches.push({ check: "same-holdings", detail: `it left ${holdings}, not ${clean.holdings}` });
    yield verdict;
  }
}

/** For each errand on each provider: one run without a crash, and then one for each outside call that it made. */
export function sweeps(definitions: Definitions, reach: Reach) {
  return [...CLUSTERS, HOSTS_CLUSTER].flatMap((clusterId) =>
    Object.entries(errandsOn(clusterId)).map(([name, errand]) => ({
      title: `${name} on ${clusterId}`,
      runs: sweep(definitions, clusterId, errand, reach),
    })),
  );
}
