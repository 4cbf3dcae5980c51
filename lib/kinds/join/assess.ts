import { inParallel } from "../../core/batches.ts";
import { CheckFailed, type Failure, sentence } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { formatTaint } from "../../core/labels.ts";
import {
  ANNOTATIONS,
  type CarriedSettings,
  describeSettings,
  isHeld,
  isInPlace,
  type NodeChange,
  withOwnSettings,
} from "../../core/node-change.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { Machine, Member } from "../../core/ports/inventory.ts";
import type { KubeNode, Kubernetes } from "../../core/ports/kubernetes.ts";
import type { Store } from "../../core/ports/store.ts";
import { JOIN_OPTIONS, type JoinOption } from "../../core/ports/traits.ts";
import { installations } from "../../core/records/machines.ts";
import { targets } from "../../core/records/target.ts";
import type { JoinSettings } from "../../core/requests/join-settings.ts";
import { someOf } from "../../core/views/phrases.ts";
import type { PlannedTarget } from "../../core/views/plan.ts";
import {
  checkAttachable,
  checkEligible,
  type Destination,
  erasuresOfJoin,
  MACHINE_NOT_FOUND,
} from "../../nodes/destination.ts";
import { type Conflicts, findConflicts, findNodes, unsetStartupTaints } from "../../nodes/kube-nodes.ts";
import { checkOwnSettings, withPreflight } from "../../nodes/preflight.ts";
import { snapshotOfMachine } from "../../nodes/restore.ts";
import { assessTaints } from "../../nodes/taint-evictions.ts";
import { type AssessedTarget, type Assessment, refusedTarget } from "../../operations/kind.ts";
import { shortfallOf } from "../../operations/preconditions.ts";
import { readScript } from "../../operations/scripts.ts";

// A member of the pool is not attached again, so it must already have the settings that only an attach applies.

type Installed = Partial<Record<JoinOption, string>>;

/** Checks a join's settings against machines that are in the pool already. */
export class MemberOptions {
  /** The digests of stored scripts, by their hash, so that a thousand members cost one read. */
  private readonly scripts = new Map<string, Promise<string | undefined>>();

  constructor(
    private readonly deps: Dependencies,
    private readonly settings: JoinSettings,
  ) {}

  /** Why the member cannot be brought in line with the settings, if it cannot. */
  async check(member: Member, node: KubeNode | undefined): Promise<Failure | undefined> {
    const differences = [...(await this.installationDifferences(member)), ...(node ? this.nodeDifferences(node) : [])];
    if (differences.length > 0) {
      const message = `The machine is in the pool already, and ${differences.join("; ")}. Leave that out, or remove the machine and join it again.`;
      return { code: "option-not-applied", message };
    }
    const isAnothersCordon = node?.isCordoned && !isHeld(node) && node.annotations[ANNOTATIONS.cordon] === undefined;
    if (this.settings.kubernetesConfig.cordon !== false || !isAnothersCordon) return undefined;
    const message = "Somebody else has cordoned the node, and a join lifts no such cordon. Use `muster uncordon`.";
    return { code: "option-not-applied", message };
  }

  private nodeDifferences(node: KubeNode): string[] {
    // One that is still held has never been in service.
    const unset = isHeld(node) ? [] : unsetStartupTaints(node, this.settings.kubernetesConfig.startupTaints);
    return unset.map((taint) => `it started without the start-up taint ${formatTaint(taint)}`);
  }

  private async installationDifferences(member: Member): Promise<string[]> {
    const asked = JOIN_OPTIONS.filter((option) => this.settings[option] !== undefined);
    if (asked.length === 0) return [];
    const installed = await this.installedOn(member);
    return asked.flatMap((option) => {
      const [wanted = "", actual] = [this.settings[option], installed[option]];
      if (option === "initializeScript" && this.deps.restrictedTo) return [];
      if (actual === undefined) return `nothing shows that it was installed with this ${option}`;
      if (option === "initializeScript") return actual === sha256(wanted) ? [] : `it ran another ${option}`;
      return actual === wanted ? [] : `its ${option} is ${actual}, not ${wanted}`;
    });
  }

  /** What the member was installed with, from the provider or else from Muster's record. The script is a digest. */
  private async installedOn(member: Member): Promise<Installed> {
    const record = await this.deps.store.get(installations, { partition: member.clusterId, sort: member.instanceId });
    const recorded: Installed = record?.nodeId === member.nodeId ? record.options : {};
    return {
      imageId: member.imageId ?? recorded.imageId,
      containerStoragePath: member.containerStoragePath ?? recorded.containerStoragePath,
      keyPair: recorded.keyPair,
      initializeScript:
        member.scriptDigest ?? (recorded.initializeScript && (await this.digestOf(recorded.initializeScript))),
    };
  }

  private digestOf(hash: string): Promise<string | undefined> {
    const digest =
      this.scripts.get(hash) ??
      readScript(this.deps.secrets, { initializeScript: hash }).then(
        ({ initializeScript }) => sha256(initializeScript),
        (error: unknown) => {
          if (error instanceof CheckFailed) return undefined;
          throw error;
        },
      );
    this.scripts.set(hash, digest);
    return digest;
  }
}

const UNDO_WARNING = "An undo takes the machine out of the pool again. It does not bring back what was on a disk.";

/** What the join that still holds this Node was to put on it, so that a later one does not open it without. */
async function stillToCarry(
  store: Store,
  id: string,
  node: KubeNode | undefined,
): Promise<CarriedSettings | undefined> {
  const holder = node?.annotations[ANNOTATIONS.hold];
  return holder === undefined ? undefined : (await store.get(targets, { partition: holder, sort: id }))?.carried;
}

function assessNewcomer(
  destination: Destination,
  machine: Machine,
  member: Member | undefined,
  conflicts: Conflicts | undefined,
): AssessedTarget {
  const { provider, pool, arrival } = destination;
  const { id, name, privateIp, fingerprint } = machine;
  const verdict = provider.membership.checkMachine(destination, machine);
  const refusal =
    checkAttachable(destination, machine, member) ??
    provider.membership.checkPool(destination).refusal ??
    verdict.refusal ??
    conflicts?.refusal;
  const isElsewhere = member !== undefined && member.clusterId !== destination.cluster.id;
  if (refusal) return refusedTarget(id, refusal, isElsewhere ? {} : { name });
  const staleNodes = conflicts?.stale.length ? conflicts.stale.map((node) => node.name) : undefined;
  const scripting = destination.settings.initializeScript === undefined ? "" : " Your script runs on it, as root.";
  const clearing = staleNodes ? ` Its dead Node ${someOf(staleNodes)} is deleted first.` : "";

  const plan: PlannedTarget = {
    id,
    name,
    action: "attach",
    description: `${provider.traits.attachErases.length > 0 ? "Reinstall it and add" : "Add"} it to ${pool ? `the pool ${pool.name}` : "the default pool"}.${scripting}${clearing}`,
    erases: erasuresOfJoin(destination),
    ...arrival,
    warnings: verdict.warnings,
  };
  return {
    plan,
    start: {
      phase: "queued",
      hold: arrival.hold,
      staleNodes,
      privateIp,
      fingerprint,
      machine: snapshotOfMachine(provider, machine),
      poolShortfall: pool && shortfallOf(pool),
    },
  };
}

/** A machine that is in the pool already is never attached again, and never detached by this operation. */
async function assessMember(
  { cluster, settings: { kubernetesConfig } }: Destination,
  kubernetes: Kubernetes,
  options: MemberOptions,
  { machine, member, node }: { machine: Machine; member: Member; node: KubeNode | undefined },
): Promise<AssessedTarget> {
  const { id, name, privateIp } = machine;
  const isLost = member.phase === "Failed" || member.phase === "Deleting";
  const state = sentence(member.reason ? `${member.cloudState}: ${member.reason}` : member.cloudState);
  const message = `The machine is in the pool already, and its state is ${state} Remove it, then join it again.`;
  const refusal =
    checkEligible(cluster, machine) ??
    (isLost ? { code: "member-unhealthy", message } : undefined) ??
    (await options.check(member, node));
  if (refusal) return refusedTarget(id, refusal, { name });

  const hasCordon = (kubernetesConfig.cordon ?? node?.isCordoned) === node?.isCordoned;
  const isDone = node !== undefined && isInPlace(node, kubernetesConfig) && !isHeld(node) && hasCordon;
  const { evicts, refusal: loss } = node ? await assessTaints(kubernetes, node, kubernetesConfig.taints) : {};
  if (loss) {
    return refusedTarget(
      id,
      { ...loss, message: `Set its NoExecute taint with configure first. ${loss.message}` },
      { name },
    );
  }

  const plan: PlannedTarget = {
    id,
    name,
    action: isDone ? "none" : "configure",
    description: isDone ? "Already joined, as asked." : "Already joined. Bring its labels and taints in line.",
    erases: [],
    evicts,
    warnings: [],
  };
  const { poolId, nodeId, nodeName } = member;
  return { plan, start: { phase: "joining", poolId, nodeId, nodeName, privateIp } };
}

/** A machine that its pool has just bought is held like one that was attached, but needs no attach and gets no undo. */
function assessPurchase(id: string, member: Member | undefined, machine: Machine): AssessedTarget {
  if (!member) return refusedTarget(id, { code: "node-failed", message: "The cloud has dropped it from the pool." });
  const { poolId, nodeId, nodeName, privateIp = machine.privateIp } = member;
  return {
    plan: { id, action: "configure", description: "Label and taint it once it is Running.", erases: [], warnings: [] },
    start: { phase: "joining", hold: "early", poolId, nodeId, nodeName, privateIp },
  };
}

function warningsFor(destination: Destination, targets: AssessedTarget[]): string[] {
  const { provider, pool, warnings } = destination;
  if (!targets.some(({ plan }) => plan.action === "attach")) return [];
  const earlyHold = `${provider.traits.product} cannot add a node to this pool cordoned. Muster cordons it when it registers, and evicts any pod that slips on and does not belong there.`;
  const hasEarlyHold = destination.arrival.hold === "early" && !pool?.cordon;
  return [
    ...warnings,
    ...provider.membership.checkPool(destination).warnings,
    ...(hasEarlyHold ? [earlyHold] : []),
    ...(erasuresOfJoin(destination).length > 0 ? [UNDO_WARNING] : []),
  ];
}

export async function assessJoin(
  deps: Dependencies,
  destination: Destination,
  instanceIds: string[],
  { isAdopting = false, own }: { isAdopting?: boolean; own?: Map<string, NodeChange> } = {},
): Promise<Assessment> {
  const { provider, cluster, cloudCluster, pool, settings } = destination;
  const kubernetes = deps.kubernetes(cluster);
  const found = await provider.inventory.getMachines(instanceIds);
  const memberships = await provider.inventory.findMemberships(cloudCluster, found);
  const isInPool = (member: Member): boolean => member.clusterId === cluster.id && member.poolId === pool?.id;
  const nodes = await findNodes({ provider, kubernetes }, memberships.filter(isInPool));

  const machines = new Map(found.map((machine) => [machine.id, machine]));
  const members = new Map(memberships.map((member) => [member.instanceId, member]));
  const newcomers = found
    .filter(({ id }) => !members.has(id))
    .map(({ id, privateIp }) => ({ instanceId: id, privateIp }));
  const { hasOwnNodeNames } = provider.membership.checkPool(destination);
  const conflicts = await findConflicts({ provider, kubernetes }, newcomers, hasOwnNodeNames);
  const options = new MemberOptions(deps, settings);
  async function assessMachine(id: string): Promise<AssessedTarget> {
    const machine = machines.get(id);
    const member = members.get(id);
    if (!machine) return refusedTarget(id, MACHINE_NOT_FOUND);
    if (isAdopting) return assessPurchase(id, member && isInPool(member) ? member : undefined, machine);
    if (!member || !isInPool(member)) return assessNewcomer(destination, machine, member, conflicts.get(id));
    const node = nodes.get(id);
    const kubernetesConfig = withOwnSettings(settings.kubernetesConfig, own?.get(id));
    const { plan, start } = await assessMember(
      { ...destination, settings: { ...settings, kubernetesConfig } },
      kubernetes,
      options,
      { machine, member, node },
    );
    return { plan, start: start && { ...start, carried: await stillToCarry(deps.store, id, node) } };
  }
  const assessed = await inParallel(instanceIds, async (id): Promise<AssessedTarget> => {
    const { plan, start } = await assessMachine(id);
    const ownSettings = own?.get(id);
    if (!start || !ownSettings) return { plan, start };
    const clash = checkOwnSettings(provider.traits, pool, ownSettings);
    if (clash) return refusedTarget(id, clash, { name: plan.name });
    const changes = describeSettings(ownSettings, nodes.get(id));
    return { plan: { ...plan, changes: changes.length > 0 ? changes : undefined }, start: { ...start, ownSettings } };
  });
  const targets = await withPreflight(assessed, "attach", (ids) =>
    provider.membership.preflight?.attach(destination, ids),
  );
  return {
    targets,
    warnings: warningsFor(destination, targets),
    pool,
    destination: { id: pool?.id, name: pool?.name ?? "the default pool" },
    isAllOrNothing: settings.onFailure === "rollback-all",
  };
}
