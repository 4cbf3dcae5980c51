import { isoTime } from "../../core/clock.ts";
import type { Cluster } from "../../core/config/clusters.ts";
import { CheckFailed } from "../../core/errors.ts";
import { nodesAllowedInAll } from "../../core/max-unavailable.ts";
import { isHeld } from "../../core/node-change.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { KubeNode } from "../../core/ports/kubernetes.ts";
import type { TargetRecord } from "../../core/records/target.ts";
import { openingOf } from "../../core/schedules/window.ts";
import type { Erasure } from "../../core/views/plan.ts";
import { forecastWaves } from "../../nodes/availability/forecast.ts";
import { type ChosenMembers, chooseMembers, memberRules, notAMember, poolSizesOf } from "../../nodes/choose-members.ts";
import { drainPermissions, drainWarnings } from "../../nodes/drain/assess.ts";
import { ALLOW_LAST_NODE, canSurvive, LAST_NODE } from "../../nodes/drain/checks.ts";
import { checkHostAccess } from "../../nodes/preflight.ts";
import { type EffectContext, hasReached, LOOK_AGAIN, RESTORE, stopOr } from "../../operations/damage/effects.ts";
import { type Assessment, type KindRules, needsKubernetes, refusedTarget } from "../../operations/kind.ts";
import { readScript, redactScripts } from "../../operations/scripts.ts";
import { assessNodes, waveRules } from "./assess.ts";
import type { RollRequest } from "./definition.ts";
import { isTouched } from "./state.ts";

/** For a plan's estimate: a drain, the act, and the node's return. */
const MINUTES_PER_WAVE = { reboot: 3, script: 5, reimage: 10 };

function checkProvider(deps: Dependencies, cluster: Cluster, { action }: RollRequest): string | undefined {
  const lacksKubernetes = needsKubernetes(deps, cluster);
  if (lacksKubernetes) return lacksKubernetes;
  const { maintenance, traits } = deps.provider(cluster);
  const place = `${cluster.name} is a ${traits.product} cluster`;
  if (!maintenance) return `${place}, whose nodes Muster cannot roll.`;
  if (action === "script" && !maintenance.runScript)
    return `${place}, and Muster runs scripts only on your own servers, over SSH. Build the change into an image, and roll to that (--image-id).`;
  if (action === "reimage" && !maintenance.reimage)
    return `${place}, and Muster re-images only a cloud's machines. Patch its hosts with a script (--script-file).`;
  return undefined;
}

function windowWarnings({ clock }: Dependencies, { window }: RollRequest): string[] {
  if (!window) return [];
  const opening = openingOf(window, clock.now());
  if (opening === undefined)
    throw new CheckFailed("window-never-opens", `window.cron names no date that exists: ${window.cron}`);
  const when = clock.hasPassed(opening) ? "is open at the start" : `first opens at ${isoTime(opening)}`;
  return [`Nodes are started only in the window, which ${when}.`];
}

/** The Nodes that keep the cluster going. Each drain guards the last one too, but only once the roll has begun. */
async function requireSurvivors(
  { kubernetes }: ChosenMembers,
  { drain }: RollRequest,
  rolled: (KubeNode | undefined)[],
  atOnce: number,
): Promise<string[]> {
  const serving = rolled.filter(canSurvive).length;
  if (drain.force || drain.allowLastNode || serving === 0 || atOnce === 0) return [];
  // A node that an earlier roll left held goes first, and serves again before a later wave starts.
  const reopened = rolled.filter((node) => node?.isReady && isHeld(node)).length;
  const outAtOnce = Math.min(serving + reopened, atOnce);
  const survivors = (await kubernetes.listNodes()).filter(canSurvive).map(({ name }) => name);
  if (survivors.length + reopened > outAtOnce) return survivors;
  const fix = outAtOnce > 1 ? "Lower drain.maxUnavailable (--max-unavailable)." : ALLOW_LAST_NODE;
  throw new CheckFailed(LAST_NODE.code, `This would leave the cluster with no Ready node. ${fix}`);
}

async function assessRoll(deps: Dependencies, chosen: ChosenMembers, request: RollRequest): Promise<Assessment> {
  const { cluster, instanceIds, pool } = chosen;
  const { action, maxFailures, soakMinutes } = request;
  const { drain, passesCordons } = waveRules(request);
  const states = await chosen.look();
  const members = instanceIds.flatMap((id) => states.get(id) ?? []);
  const assessed = new Map((await assessNodes(deps, cluster, request, members)).map((each) => [each.plan.id, each]));
  const targets = instanceIds.map((id) => {
    const { plan, start } = assessed.get(id) ?? refusedTarget(id, notAMember(cluster));
    return {
      plan,
      start: start && { phase: "queued" as const, poolId: start.poolId, nodeName: start.nodeName, isUnlocked: true },
    };
  });

  const poolSizes = poolSizesOf(members);
  const candidates = targets.flatMap(({ plan: { id }, start }) => {
    const node = states.get(id)?.node;
    return start?.poolId && node ? [{ id, poolId: start.poolId, staysOut: node.isCordoned && !isHeld(node) }] : [];
  });
  const demand = { cluster, maxUnavailable: drain.maxUnavailable, passesCordons, poolSizes, candidates };
  const pace = { canary: 0, minutesPerWave: MINUTES_PER_WAVE[action] + soakMinutes };
  const availability = await forecastWaves(deps, demand, pace);
  const rolled = candidates.map(({ id }) => states.get(id)?.node);
  const survivors = await requireSurvivors(chosen, request, rolled, availability?.atOnce ?? 0);
  const outlastsBudget = maxFailures >= nodesAllowedInAll(drain.maxUnavailable, poolSizes);
  return {
    targets: targets.map(({ plan, start }) => ({
      plan,
      start: start && { ...start, survivor: survivors.find((name) => name !== start.nodeName) },
    })),
    poolSizes,
    pool,
    destination: pool && { id: pool.id, name: pool.name },
    availability,
    warnings: [
      ...windowWarnings(deps, request),
      ...drainWarnings(drain),
      ...(outlastsBudget
        ? [
            "A node that fails stays cordoned and counts against maxUnavailable, so the roll may stop before maxFailures.",
          ]
        : []),
    ],
  };
}

/** What is still to be erased on a node that the roll sees through. */
function erasuresAhead({ planned, phase }: TargetRecord): Erasure[] {
  const hasLeft = phase === "between-pools" || phase === "joining";
  return planned?.erases.filter(({ when }) => when === "attach" || (when === "detach" && !hasLeft)) ?? [];
}

function isSeenThrough(context: EffectContext, target: TargetRecord): boolean {
  return isTouched(target) || hasReached(context, target, "removing");
}

export const rollRules: KindRules<RollRequest> = {
  ...memberRules(),
  workflow: () => "roll",
  isForOnePool: true,
  canPause: true,
  checkProvider,
  forAdmins: ({ script }) => (script === undefined ? undefined : "Running a script"),
  countsAs: () => ["remove"],
  consents: ({ confirmDiskWipe, confirmDataDiskWipe }) => ({ confirmDiskWipe, confirmDataDiskWipe }),
  drain: (request) => waveRules(request).drain,
  timeoutMinutes: () => undefined,
  redact: redactScripts,

  async select(deps, request) {
    if (request.script !== undefined) await readScript(deps.secrets, { initializeScript: request.script });
    const chosen = await chooseMembers(deps, request, drainPermissions(waveRules(request).drain));
    checkHostAccess(chosen.provider, request);
    // A roll may last for weeks. Only a re-image takes its pools, and only for a wave at a time.
    return { ...chosen, pools: [], assess: () => assessRoll(deps, chosen, request) };
  },

  cancel(context, target) {
    if (!isSeenThrough(context, target)) return stopOr(target, RESTORE);
    const erases = target.planned?.erases.filter(({ when }) => when !== "reimage");
    return {
      action: "roll",
      description: "Finish it, without the soak: what has been sent cannot be taken back.",
      erases,
    };
  },
  cleanup(context, target) {
    if (!isSeenThrough(context, target)) return RESTORE;
    const isRejoining = ["removing", "between-pools", "joining"].includes(target.phase ?? "");
    return isRejoining
      ? { action: "roll", description: "Go on with its re-image.", erases: erasuresAhead(target) }
      : LOOK_AGAIN;
  },
};
