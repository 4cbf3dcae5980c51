import type { Definitions } from "../../lib/core/asl.ts";
import type { Outcome } from "../../lib/core/views/operation.ts";
import type { MachineInput } from "../../simulator/index.ts";
import { conclude, type Verdict } from "./conclude.ts";
import { Dice } from "./dice.ts";
import { type CallFaultName, inflict } from "./injectors/call-faults.ts";
import { Trial } from "./trial.ts";
import { submit } from "./workload/client.ts";
import { CONSENT } from "./workload/requests.ts";
import { addMachine, CLUSTERS } from "./workload/world.ts";

const MACHINE = "i-swept";
const SETTINGS = { labels: { team: "ml" }, taints: [{ key: "gpu", value: "a10", effect: "NoSchedule" }] };
const JOIN = { kind: "join", nodePoolId: "workers", instanceIds: [MACHINE], kubernetesConfig: SETTINGS, ...CONSENT };

interface Errand {
  machine: Partial<MachineInput>;
  request: object;
  /** How it ends, with or without a crash. */
  outcome: Outcome;
}

const ERRANDS: Record<string, Errand> = {
  join: { machine: {}, request: JOIN, outcome: "succeeded" },
  undo: { machine: { behaviour: "init-fails" }, request: JOIN, outcome: "rolled-back" },
  removal: {
    machine: { pool: "workers" },
    request: { kind: "remove", nodes: [MACHINE], ...CONSENT },
    outcome: "succeeded",
  },
};

/** Short, since a longer wait adds only more of the same polls. */
const TIMING = { joinSeconds: [12, 12], registrationLeadSeconds: [6, 6], detachSeconds: [8, 8] } satisfies Record<
  string,
  [number, number]
>;

interface Crash {
  call: number;
  fault: CallFaultName;
}

/** Also returns every crash that the run had room for. Dying before a read is the same as dying after it. */
async function runErrand(definitions: Definitions, clusterId: string, errand: Errand, crash?: Crash) {
  const trial = new Trial(definitions, { seed: 1, timing: TIMING });
  addMachine(trial, MACHINE, { cluster: clusterId, ...errand.machine });
  const node = trial.witness.see(MACHINE).node?.metadata.name;
  if (node) trial.simulator.kubernetes(clusterId).addPod({ node });

  const crashes: Crash[] = [];
  let calls = 0;
  trial.injectors.call = (invocation, call, send) => {
    crashes.push({ call: ++calls, fault: "death after a call" });
    if (call.isWrite) crashes.push({ call: calls, fault: "death before a call" });
    if (calls !== crash?.call) return send();
    return inflict(crash.fault, { trial, dice: new Dice(1, "sweep"), invocation, call, send });
  };
  await trial.settle(submit(trial, "/v1/operations", { clusterId, ...errand.request }));
  await trial.muster.until(() => trial.isAtRest, 4 * 3600);

  const outcomes = [...new Set(trial.witness.reports.map(({ outcome }) => outcome))].join();
  const verdict = await conclude(trial);
  if (outcomes !== errand.outcome) verdict.breaches.push({ check: "same-outcome", detail: `it ended ${outcomes}` });
  if (crash && calls < crash.call) verdict.breaches.push({ check: "same-calls", detail: "the crash never came" });
  return { verdict, crashes };
}

async function* sweep(definitions: Definitions, clusterId: string, errand: Errand): AsyncGenerator<Verdict> {
  const { verdict, crashes } = await runErrand(definitions, clusterId, errand);
  yield verdict;
  for (const crash of crashes) yield (await runErrand(definitions, clusterId, errand, crash)).verdict;
}

/** For each errand on each cloud: one run without a crash, and then one for each outside call that it made. */
export function sweeps(definitions: Definitions) {
  return CLUSTERS.flatMap((clusterId) =>
    Object.entries(ERRANDS).map(([name, errand]) => ({
      title: `${name} on ${clusterId}`,
      runs: sweep(definitions, clusterId, errand),
    })),
  );
}
