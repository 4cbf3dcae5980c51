import { CheckFailed, type Failure } from "../../core/errors.ts";
import { nodesAllowedInAll } from "../../core/max-unavailable.ts";
import type { NodeChange } from "../../core/node-change.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { Machine } from "../../core/ports/inventory.ts";
import type { KubeNode } from "../../core/ports/kubernetes.ts";
import type { Erasure } from "../../core/views/plan.ts";
import { forecastWaves } from "../../nodes/availability/forecast.ts";
import { serves } from "../../nodes/availability/out-of-service.ts";
import { type ChosenMembers, type MemberState, notAMember, poolSizesOf } from "../../nodes/choose-members.ts";
import {
  type Destination,
  erasuresOfJoin,
  MACHINE_NOT_FOUND,
  obstacleToRejoin,
  waysBack,
} from "../../nodes/destination.ts";
import { findConflicts } from "../../nodes/kube-nodes.ts";
import { checkCarriedCount, settingsToCarry } from "../../nodes/portable-settings.ts";
import { withDetachPreflight, withPreflight } from "../../nodes/preflight.ts";
import { type AssessedTarget, type Assessment, refusedTarget } from "../../operations/kind.ts";
import { assessJoin } from "../join/assess.ts";
import { assessRemovals } from "../remove/assess.ts";
import { describeCarried, removedFrom } from "./carry.ts";
import { hostKeysOf, moveCanary, returnSettings } from "./child-requests.ts";
import type { MoveRequest } from "./definition.ts";

/** For a plan's estimate: a drain, a detach and a join. */
const MINUTES_PER_WAVE = { withReinstall: 10, without: 3 };

export interface Move {
  request: MoveRequest;
  chosen: ChosenMembers;
  destination: Destination;
  /** What a parent has for each machine alone. */
  own?: Map<string, NodeChange>;
}

function countWipes(erases: Erasure[]): string {
  const wipes = erases.filter(({ disk }) => disk === "system");
  const planned = wipes.filter(({ when }) => when !== "undo").length;
  return `${planned} ${planned === 1 ? "reinstall" : "reinstalls"}${wipes.length > planned ? `, or ${wipes.length} if it has to go back` : ""}`;
}

function assessMove(
  { destination, request, own }: Move,
  { member, node, pool }: MemberState,
  found: { machine: Machine | undefined; removal: AssessedTarget; wayBack: Destination | CheckFailed | undefined },
): AssessedTarget {
  const { machine, removal, wayBack } = found;
  const { instanceId: id, name, poolId } = member;
  const refuse = (error: Failure): AssessedTarget => refusedTarget(id, error, { name, hostKey: removal.plan.hostKey });
  if (!machine) return refuse(MACHINE_NOT_FOUND);
  const refusal = obstacleToRejoin(destination, machine, member) ?? removal.plan.error;
  if (refusal) return refuse(refusal);

  const settings = node ? settingsToCarry(node, destination.provider.traits, pool) : { labels: [], taints: [] };
  const excess = checkCarriedCount(settings);
  if (excess) return refuse(excess);
  const noWayBack =
    wayBack instanceof CheckFailed ? wayBack.message : wayBack && obstacleToRejoin(wayBack, machine, member)?.message;
  if (noWayBack) {
    return refuse({
      code: "no-way-back",
      message: `It could not go back if its join failed. ${noWayBack} Set to.onFailure to keep to accept that.`,
    });
  }
  const isKept = request.to.onFailure === "keep";
  const returning = wayBack && !(wayBack instanceof CheckFailed) ? erasuresOfJoin(wayBack) : [];
  const rejoin = returning.filter(({ when }) => when === "attach").map(({ disk }): Erasure => ({ disk, when: "undo" }));
  const erases = [...removal.plan.erases, ...erasuresOfJoin(destination), ...(isKept ? [] : rejoin)];
  const to = `${destination.cluster.name}/${destination.pool?.name ?? "the default pool"}`;
  const description = `Drain it, take it out of the pool ${pool?.name ?? poolId} and join it to ${to}${erases.length > 0 ? `: ${countWipes(erases)}` : ""}.`;
  const ownSettings = own?.get(id);
  const carried = describeCarried(request.to, { from: pool, to: destination.pool }, settings, ownSettings);
  return {
    plan: { ...removal.plan, ...destination.arrival, ...carried, action: "move", description, erases },
    start: { ...removal.start, phase: "queued", origin: { poolId, settings }, ownSettings },
  };
}

/** A join takes nothing off a member, so a removal that is still to be made is refused. */
function assessStay({ request }: Move, node: KubeNode | undefined, { plan, start }: AssessedTarget): AssessedTarget {
  const labels = Object.keys(node?.labels ?? {}).map((key) => ({ key }));
  const key = removedFrom(request.to, { labels, taints: node?.taints ?? [] });
  if (key === undefined) return { plan, start: start && { phase: "between-pools" } };
  const message = `It is in that pool already, and has ${key}. Take that off with muster configure.`;
  return refusedTarget(plan.id, { code: "already-there", message }, { name: plan.name });
}

/** Whether moved nodes are back in the cluster before the last one goes, which then is not its last Ready node. */
function isRefilled({ request, chosen, destination }: Move, leaving: MemberState[]): boolean {
  const opens = (request.to.kubernetesConfig.cordon ?? destination.pool?.cordon) !== true;
  const atOnce = nodesAllowedInAll(request.drain.maxUnavailable, poolSizesOf(leaving));
  return (
    destination.cluster.id === chosen.cluster.id && opens && leaving.filter(({ node }) => serves(node)).length > atOnce
  );
}

function forecast(
  deps: Dependencies,
  move: Move,
  poolSizes: Record<string, number>,
  targets: AssessedTarget[],
): Promise<Assessment["availability"]> {
  const { request, chosen } = move;
  const candidates = targets.flatMap(({ plan, start }) =>
    start?.origin ? [{ id: plan.id, poolId: start.origin.poolId }] : [],
  );
  const isAllOrNothing = request.to.onFailure === "rollback-all";
  const reinstalls = chosen.provider.traits.attachErases.length > 0;
  return forecastWaves(
    deps,
    { cluster: chosen.cluster, maxUnavailable: request.drain.maxUnavailable, poolSizes, candidates, isAllOrNothing },
    {
      canary: moveCanary(request, targets.length),
      minutesPerWave: MINUTES_PER_WAVE[reinstalls ? "withReinstall" : "without"],
    },
  );
}

/** Why a machine's new Node could be mistaken for one that exists. Its present Node goes when it leaves its pool. */
async function conflictsAhead(
  deps: Dependencies,
  { destination }: Move,
  leaving: MemberState[],
  machines: Map<string, Machine>,
): Promise<Map<string, Failure | undefined>> {
  const { provider, cluster } = destination;
  const newcomers = leaving.map(({ member: { instanceId }, node }) => ({
    instanceId,
    privateIp: machines.get(instanceId)?.privateIp,
    presentUid: node?.uid,
  }));
  const { hasOwnNodeNames } = provider.membership.checkPool(destination);
  const conflicts = await findConflicts({ provider, kubernetes: deps.kubernetes(cluster) }, newcomers, hasOwnNodeNames);
  return new Map([...conflicts].map(([id, { refusal }]) => [id, refusal]));
}

/** Everything is checked before anything is drained: the way out, the way in, and the way back. */
export async function assessMoves(
  deps: Dependencies,
  move: Move,
): Promise<Pick<Assessment, "targets" | "poolSizes" | "availability">> {
  const { request, chosen, destination } = move;
  const states = await chosen.look();
  const hasArrived = ({ member }: MemberState): boolean =>
    member.clusterId === destination.cluster.id && member.poolId === destination.pool?.id;
  const all = chosen.instanceIds.flatMap((id) => states.get(id) ?? []);
  const leaving = all.filter((state) => !hasArrived(state));
  const idsOf = (some: MemberState[]): string[] => some.map(({ member }) => member.instanceId);

  // Each wave's removal guards the last node again.
  const drain = isRefilled(move, leaving) ? { ...request.drain, allowLastNode: true } : request.drain;
  const members = leaving.map(({ member }) => member);
  const drained = await assessRemovals(chosen, leaving, drain, () => "rejoin");
  const detached = await withDetachPreflight(chosen.provider, [...drained.values()], members, {
    hostKeys: hostKeysOf(request),
  });
  const removals = new Map(detached.map((removal) => [removal.plan.id, removal]));
  const machines = new Map(
    (await chosen.provider.inventory.getMachines(idsOf(leaving))).map((machine) => [machine.id, machine]),
  );
  const conflicts = await conflictsAhead(deps, move, leaving, machines);
  const back = await waysBack(
    deps,
    chosen.cluster,
    request.to.onFailure === "keep" ? [] : leaving,
    returnSettings(request),
  );
  // Those that are in the pool already only have their settings brought in line.
  const { targets: arrived } = await assessJoin(deps, destination, idsOf(all.filter(hasArrived)));
  const staying = new Map(
    arrived.map((target) => [target.plan.id, assessStay(move, states.get(target.plan.id)?.node, target)]),
  );

  const assessed = chosen.instanceIds.map((id) => {
    const state = states.get(id);
    const removal = removals.get(id);
    if (!state || !removal) return staying.get(id) ?? refusedTarget(id, notAMember(chosen.cluster));
    const conflict = conflicts.get(id);
    if (conflict) return refusedTarget(id, conflict, { name: state.member.name });
    return assessMove(move, state, { machine: machines.get(id), removal, wayBack: back.get(state.member.poolId) });
  });
  const targets = await withPreflight(assessed, "move", (ids) =>
    destination.provider.membership.preflight?.attach(destination, ids, members),
  );
  const poolSizes = poolSizesOf(leaving);
  return { targets, poolSizes, availability: await forecast(deps, move, poolSizes, targets) };
}
