import { DEFAULT_APPROVAL_MINUTES } from "../../lib/core/config/approvals.ts";
import type { Failure } from "../../lib/core/errors.ts";
import type { OperationRecord } from "../../lib/core/records/operation.ts";
import { hasEnded } from "../../lib/core/views/operation.ts";
import { lastReport } from "./checks/evidence.ts";
import { CHECKS } from "./checks/index.ts";
import type { Trial } from "./trial.ts";
import { agreeTo, command } from "./workload/client.ts";

/** Longer than any one of Muster's own time limits, but for the day that a request may await approval. */
const LONGEST_WAIT_SECONDS = 4 * 3600;

/** Long enough for every late handler to wake, and for two ticks. */
const AFTERMATH_SECONDS = 720;

const CLEANUP_ROUNDS = 3;

export interface Verdict {
  story: string[];
  faults: Record<string, number>;
  /** How many of each kind, children included. */
  operations: Record<string, number>;
  outcomes: Record<string, number>;
  breaches: { check: string; detail: string }[];
}

function tally(names: string[]) {
  const counts: Record<string, number> = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

function describe({ witness }: Trial, { id, request, source, actor }: OperationRecord) {
  const starter = source === "chat" ? actor.via?.split(" ")[0] : source;
  if (witness.minimums.has(id)) return `scale under an autoscaler by ${starter}`;
  if (request.kind === "move" && request.to.clusterId) return `move between clusters by ${starter}`;
  return `${request.kind} by ${starter}`;
}

async function runToRest(trial: Trial) {
  for (let waited = 0; waited < LONGEST_WAIT_SECONDS && !trial.isAtRest; waited += 30) await trial.time.run(30);
}

/** Only a request that nobody has decided on gets longer, and only until it is due to expire. */
async function comeToRest(trial: Trial) {
  await runToRest(trial);
  const open = [...trial.witness.operations.values()].filter(({ status }) => !hasEnded(status));
  if (open.length === 0 || open.some(({ status }) => status !== "awaiting-approval")) return;
  await trial.time.run(DEFAULT_APPROVAL_MINUTES * 60 - LONGEST_WAIT_SECONDS);
  await runToRest(trial);
}

/** Muster never overrides the budget of a pod that landed before the hold, so a person has to relax it. */
function relaxBudgets(trial: Trial, operationId: string) {
  for (const machineId of new Set(trial.witness.reports.map((report) => report.machineId))) {
    const { clusterId } = trial.witness.see(machineId);
    const leftovers = lastReport(trial, operationId, machineId)?.leftovers ?? [];
    for (const { code, message } of leftovers) {
      const [, budget = "guarded"] = /disruption budget (\S+) needs/.exec(message) ?? [];
      if (clusterId && code === "stray-pods") trial.simulator.kubernetes(clusterId).removeBudget(budget);
    }
  }
  // Nor that of a pod which has landed on a node of a stack or a purchase that is being undone.
  const blocksUndo = ({ code, message }: Failure) =>
    ["not-deleted", "not-released"].includes(code) && message.includes("budget guarded");
  for (const report of trial.witness.reports) {
    if (report.operationId === operationId && report.leftovers?.some(blocksUndo))
      trial.simulator.kubernetes(report.sight.clusterId ?? "vke-demo").removeBudget("guarded");
  }
}

/** Does what the leftovers ask of a person: mends the machines, relaxes budgets, and runs the command. */
async function cleanUp(trial: Trial) {
  for (let round = 0; round < CLEANUP_ROUNDS; round++) {
    const stranded = [...trial.witness.operations.values()].filter(
      ({ status, ancestors }) => status === "needs-attention" && ancestors.length === 0,
    );
    if (stranded.length === 0) return;
    for (const id of trial.handedOver) {
      trial.simulator.setBehaviour(id, "healthy");
      // A host that was stuck has not come back from its reboot.
      if (!trial.vanished.has(id)) trial.simulator.hosts.find(id)?.powerOn();
    }
    for (const { id, status } of trial.witness.operations.values())
      if (status === "needs-attention") relaxBudgets(trial, id);
    // Somebody knows by now which hosts are gone for good.
    const bodyFor = (id: string) =>
      [...trial.vanished].some((host) => trial.simulator.hosts.find(host) && trial.witness.hasTarget(id, host))
        ? { unreachable: true }
        : undefined;
    const run = (id: string) =>
      bodyFor(id) ? command(trial, id, "cleanup", undefined, bodyFor(id)) : agreeTo(trial, id, "cleanup", 0);
    await trial.settle(Promise.all(stranded.map(({ id }) => run(id))));
    await comeToRest(trial);
  }
}

/** Stops the faults, lets everything end, and holds the run against each promise. */
export async function conclude(trial: Trial): Promise<Verdict> {
  trial.calm();
  await comeToRest(trial);
  await cleanUp(trial);
  await trial.time.run(AFTERMATH_SECONDS);
  // A save that wakes up after its schedule was deleted brings the schedule back, so a firing may just have begun.
  await comeToRest(trial);

  const { witness, story } = trial;
  const operations = tally([...witness.operations.values()].map((operation) => describe(trial, operation)));
  const outcomes = tally(witness.reports.map(({ outcome }) => outcome).filter((outcome) => outcome !== "pending"));
  const breaches = Object.entries(CHECKS).flatMap(([check, find]) =>
    [...find(trial)].map((detail) => ({ check, detail })),
  );
  // Time has stopped, so a step that is still in flight would never be done.
  void trial.muster.engine.stop();
  return { story: story.lines, faults: tally(story.faults), operations, outcomes, breaches };
}
