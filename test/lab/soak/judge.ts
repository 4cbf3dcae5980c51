// The soak's verdict. It takes Muster's word only for what Muster reported, and the rest from Kubernetes and the hosts.
import type { Outcome } from "../../../lib/core/views/operation.ts";

export type Step = "join" | "reset" | "script" | "reboot";

/** What each kind of work runs on a host when it succeeds, and what it may run besides, as an undo does. */
const STEPS = {
  join: { must: ["join"], may: ["reset"] },
  remove: { must: ["reset"], may: [] },
  reboot: { must: ["reboot"], may: [] },
  patch: { must: ["script", "reboot"], may: [] },
  cleanup: { must: [], may: ["reset"] },
  uncordon: { must: [], may: [] },
} satisfies Record<string, { must: Step[]; may: Step[] }>;
export type Work = keyof typeof STEPS;

/** A host, just after an operation on it has ended, or once more when the soak has. */
export interface Look {
  host: string;
  report?: { work: Work; operationId: string; outcome: Outcome };
  hasFiles: boolean;
  runsKubelet: boolean;
  /** `open`: labelled, and neither cordoned nor tainted by Muster. */
  node: "absent" | "closed" | "open";
  /** Since the host started, by its own logs. */
  ran: Record<Step, number>;
}

/** A version of a Node or of one of the workload's pods, from a watch. */
export type Change =
  | { pod: string; node?: string; isReady: boolean; isDeleted: boolean }
  | { pod?: undefined; node: string; heldBy?: string; bootId: string; isDeleted: boolean };

export interface SoakRecord {
  /** The workload's disruption budget. */
  minAvailable: number;
  /** The pool's budget for rolls. */
  maxUnavailable: number;
  looks: Look[];
  changes: Change[];
}

export interface Judgement {
  claim: string;
  /** How many times it was put to the test, and what by. */
  evidence: [count: number, of: string][];
  faults: string[];
}

export function stateOf({ hasFiles, runsKubelet, node }: Look) {
  if (hasFiles && runsKubelet && node === "open") return "joined";
  return !hasFiles && !runsKubelet && node === "absent" ? "spare" : "half-joined";
}

function occasionOf({ host, report }: Look) {
  return report
    ? `${host}, after the ${report.work} ${report.operationId} (${report.outcome}),`
    : `${host}, at the end,`;
}

/** What Muster's report tells a person that the host is now. `undefined` if it tells them to see to it. */
function promisedBy({ work, outcome }: Look["report"], before: string | undefined) {
  if (outcome === "needs-attention" || outcome === "kept") return undefined;
  if (work === "cleanup") return "joined or spare";
  // `unchanged` says that the host already is as it was asked to be.
  if (outcome !== "succeeded" && outcome !== "unchanged") return before;
  return work === "remove" ? "spare" : "joined";
}

function judgeHosts({ looks }: SoakRecord): Judgement {
  const promised = new Map<string, string | undefined>(looks.map(({ host }) => [host, "spare"]));
  const faults = looks.flatMap((look) => {
    const before = promised.get(look.host);
    const expected = look.report ? promisedBy(look.report, before) : before;
    const state = stateOf(look);
    promised.set(look.host, expected && state);
    if (expected === undefined || expected.split(" or ").includes(state)) return [];
    const facts = `files: ${look.hasFiles}, kubelet: ${look.runsKubelet}, Node: ${look.node}`;
    return `${occasionOf(look)} should be ${expected}, and is ${state} (${facts})`;
  });
  const evidence: Judgement["evidence"] = [[looks.filter(({ report }) => report).length, "outcomes"]];
  return { claim: "no host is half-joined without being reported", evidence, faults };
}

function judgeSteps({ looks }: SoakRecord): Judgement {
  const last = new Map<string, Look>();
  const totals: Record<Step, number> = { join: 0, reset: 0, script: 0, reboot: 0 };
  const faults: string[] = [];
  for (const look of looks) {
    const { must, may }: Record<string, Step[]> = look.report ? STEPS[look.report.work] : { must: [], may: [] };
    for (const step of Object.keys(totals) as Step[]) {
      const times = look.ran[step] - (last.get(look.host)?.ran[step] ?? 0);
      const least = must.includes(step) && look.report.outcome === "succeeded" ? 1 : 0;
      const most = [...must, ...may].includes(step) ? 1 : 0;
      if (times < least || times > most) faults.push(`${occasionOf(look)} has run ${times} of the step ${step}`);
      totals[step] += times;
    }
    last.set(look.host, look);
  }
  const evidence = Object.entries(totals).map(([step, count]): [number, string] => [count, `${step}s`]);
  return { claim: "no step ran twice", evidence, faults };
}

/** A pod that turns unready because its host is cut off breaks no budget. The next one that is taken away may. */
function judgeBudgets({ minAvailable, maxUnavailable, looks, changes }: SoakRecord): Judgement {
  const isRoll = ({ report }: Look) => report?.work === "reboot" || report?.work === "patch";
  const rolls = new Set(looks.filter(isRoll).map(({ report }) => report.operationId));
  const serving = new Map<string, string | undefined>();
  const bootIds = new Map<string, string>();
  const rolling = new Set<string>();
  const faults: string[] = [];
  let [evictions, turns] = [0, 0];
  for (const change of changes) {
    if ("isReady" in change) {
      const wasServing = serving.delete(change.pod);
      if (change.isReady && !change.isDeleted) serving.set(change.pod, change.node);
      if (!wasServing || !change.isDeleted) continue;
      evictions++;
      if (serving.size < minAvailable)
        faults.push(`${change.pod} was taken from ${change.node}, leaving ${serving.size} ready`);
      continue;
    }
    const { node, heldBy, bootId, isDeleted } = change;
    const wentDown = isDeleted || (bootIds.get(node) ?? bootId) !== bootId;
    if (wentDown && [...serving.values()].includes(node)) faults.push(`${node} went down under a ready pod`);
    if (isDeleted) bootIds.delete(node);
    else bootIds.set(node, bootId);

    const wasRolling = rolling.delete(node);
    if (isDeleted || !rolls.has(heldBy)) continue;
    rolling.add(node);
    if (wasRolling) continue;
    turns++;
    if (rolling.size > maxUnavailable) faults.push(`rolls had ${[...rolling].join(" and ")} out of service at once`);
  }
  const evidence: Judgement["evidence"] = [
    [evictions, "evictions"],
    [turns, "nodes rolled"],
  ];
  return { claim: "no budget was broken", evidence, faults };
}

export function judge(record: SoakRecord) {
  return [judgeHosts, judgeSteps, judgeBudgets].map((each) => each(record));
}

/** Each kind of evidence tests another part of the claim, and a count of none may mean that the witness is blind. */
export function verdictOf({ evidence, faults }: Judgement) {
  if (faults.length > 0) return "broken";
  return evidence.every(([count]) => count > 0) ? "holds" : "untested";
}
