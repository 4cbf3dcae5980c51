import { inParallel } from "../../core/batches.ts";
import { AccessDenied, Busy, CallRejected, messageOf, Unavailable } from "../../core/errors.ts";
import { changePatch, holdPatch, isInPlace, managedPart, NO_CHANGE } from "../../core/node-change.ts";
import type { Machine, Member } from "../../core/ports/inventory.ts";
import type { KubeNode } from "../../core/ports/kubernetes.ts";
import { hasEntered } from "../../core/records/operation.ts";
import { nodeIdentityOf, type Target } from "../../core/records/target.ts";
import { counted } from "../../core/views/phrases.ts";
import { closeNode } from "../../nodes/drain/steps.ts";
import { editNode, findNodes } from "../../nodes/kube-nodes.ts";
import { forgetInstallation } from "../../nodes/managed-nodes.ts";
import { aside, membersOf, TaskReader } from "../../nodes/members.ts";
import { wasHandedOver } from "../../nodes/origin.ts";
import { evictStrayPods, unmetCondition } from "../../nodes/readiness.ts";
import { restoreTagsOrWarn } from "../../nodes/restore.ts";
import type { Run } from "../../operations/steps/run.ts";
import { arrival, maintenanceOf, orderFor, scriptOrderFor } from "./act.ts";
import { dueOn, fail, NODE_DELETED } from "./outcome.ts";
import { ACTING, stateOf, withState } from "./state.ts";

// Follows each node from its act until it may be opened. Only what the Node and the provider show counts.

/** By then a machine that took an unanswered call has gone down, or come back. */
const DOUBT_SECONDS = 300;
const MAX_LOST_CALLS = 3;
const ASK_PROVIDER_EVERY_SECONDS = 60;
/** A Node reads Ready for up to 50 s after its kubelet has died. After a reboot the new boot id rules that out. */
const SOAK_WITHOUT_REBOOT_SECONDS = 60;
const MAX_OUTPUT_LENGTH = 1000;

/** What the provider says of the nodes that it was asked about this round. */
interface ProviderLook {
  machines: Map<string, Machine>;
  members: Map<string, Member>;
  tasks: TaskReader;
}

/** Ready lags, and may never change. The kubelet reports its boot id together with its readiness. */
function hasRestarted(target: Target, node: KubeNode | undefined): boolean {
  return node?.bootId !== undefined && node.bootId !== stateOf(target).bootId;
}

function readySince({ conditions }: KubeNode): number | undefined {
  return conditions.find(({ type }) => type === "Ready")?.since;
}

function secondsSinceSent({ clock }: Run, target: Target): number {
  return clock.secondsSince(stateOf(target).order?.sentAt ?? clock.now());
}

/** Notes what the target is waiting on, and fails it for that at its deadline. */
function waitOn(
  run: Run,
  target: Target,
  node: KubeNode | undefined,
  waitingOn: string,
  code: string,
): Promise<Target> {
  if (!run.clock.hasPassed(target.deadline)) return run.ledger.note(target, { waitingOn });
  const { timeoutMinutes } = run.request("roll");
  const message =
    target.setback ?? `After ${counted(timeoutMinutes, "minute")} Muster was still waiting on ${waitingOn}.`;
  return fail(run, target, node, { code, message });
}

/** Keeps the node closed. A new Node is held from its first moment, and gets what the old one had. */
async function hold(run: Run, target: Target, node: KubeNode): Promise<{ node: KubeNode; obstacle?: string }> {
  const carried = dueOn(target, node);
  const isOldNode = target.phase === "reimaging" && !hasRestarted(target, node) && node.uid === stateOf(target).nodeUid;
  if (!carried || isOldNode) return { node: await closeNode(run, target, node) };
  const { id } = run.operation;
  const access = run.accessTo(target);
  const held = await editNode(access, node, (current) => holdPatch(current, id, true));
  // A NoExecute taint would drive a stray pod off whatever its disruption budget says.
  const obstacle = await evictStrayPods(run, target, held, carried, carried.cordon === true);
  if (obstacle && carried.taints.some(({ effect }) => effect === "NoExecute")) return { node: held, obstacle };
  const labelled = await editNode(access, held, (current) => {
    const { annotations } = changePatch(current, managedPart(carried) ?? NO_CHANGE, id);
    return isInPlace(current, carried) ? undefined : { ...changePatch(current, carried, id), annotations };
  });
  return {
    node: labelled,
    obstacle: isInPlace(labelled, carried) ? obstacle : "the Node to keep its labels and taints",
  };
}

/** Whether an unanswered call has surely not arrived: long after it, the machine and its kubelet are as they were. */
async function wasLost(run: Run, target: Target, node: KubeNode | undefined, look: ProviderLook): Promise<boolean> {
  const { order, nodeUid } = stateOf(target);
  const machine = look.machines.get(target.id);
  const isUnchanged =
    node?.isReady &&
    node.uid === nodeUid &&
    !hasRestarted(target, node) &&
    machine &&
    machine.fingerprint === target.fingerprint;
  if (order?.isAnswered || !isUnchanged || secondsSinceSent(run, target) < DOUBT_SECONDS) return false;
  return target.phase !== "reimaging" || !(await look.tasks.isAtWork(target));
}

async function watchScript(run: Run, target: Target, node: KubeNode | undefined): Promise<Target> {
  const { ledger, clock } = run;
  const { reboot, timeoutMinutes } = run.request("roll");
  const result = await maintenanceOf(run).runScript?.(scriptOrderFor(run, target));
  if (!result || result.state === "running") return waitOn(run, target, node, "its script to end", "script-failed");
  await ledger.note(target, { output: result.output.slice(-MAX_OUTPUT_LENGTH) || undefined });
  if (result.state === "failed") return fail(run, target, node, { code: "script-failed", message: result.reason });
  const reboots = reboot === "always" || (reboot === "if-required" && result.needsReboot);
  return ledger.advance(target, reboots ? "rebooting" : "verifying", {
    deadline: clock.in(timeoutMinutes * 60),
    warnings:
      result.needsReboot && !reboots ? [...(target.warnings ?? []), "The host asks for a reboot."] : target.warnings,
    ...withState(target, { order: undefined, notBefore: undefined }),
  });
}

async function watchReboot(run: Run, target: Target, node: KubeNode | undefined, isAsking: boolean): Promise<Target> {
  if (hasRestarted(target, node)) return run.ledger.advance(target, "verifying", arrival(run, target));
  const maintenance = maintenanceOf(run);
  // A host can say that its reboot failed. This only reads.
  if (isAsking && maintenance.isIdempotent && stateOf(target).order?.isAnswered)
    await maintenance.reboot(orderFor(run, target));
  if (!node) return waitOn(run, target, node, "its Node, which has gone from Kubernetes", NODE_DELETED.code);
  return node.isReady
    ? waitOn(run, target, node, "a new boot id, as the Node is Ready and has not rebooted", "not-rebooted")
    : waitOn(run, target, node, "the Node to come back with a new boot id", "not-ready");
}

async function watchReimage(run: Run, target: Target, node: KubeNode | undefined, look: ProviderLook): Promise<Target> {
  const { ledger, provider, cluster, deps } = run;
  const { imageId } = run.request("roll");
  const [machine, member] = [look.machines.get(target.id), look.members.get(target.id)];
  const reason = member && (await look.tasks.failure(target));
  if (reason) return fail(run, target, node, { code: "reimage-failed", message: `The reinstall failed: ${reason}` });
  if (!machine || !member || !node?.isReady || !hasRestarted(target, node))
    return waitOn(
      run,
      target,
      node,
      `the node to come back from its reinstall${aside(member?.reason)}`,
      "reimage-failed",
    );
  // A cloud may still write to the Node until it calls the work done.
  if (member.phase !== "Running" || (target.taskId !== undefined && (await look.tasks.isAtWork(target))))
    return waitOn(run, target, node, `the cloud to finish (it says ${member.cloudState})`, "reimage-failed");
  if (imageId !== undefined && machine.imageId !== imageId)
    return waitOn(run, target, node, `the machine to show ${imageId}, where it has ${machine.imageId}`, "wrong-image");

  // A reinstall may drop the lock that keeps a scale-in from destroying the machine, and its tags.
  if (await wasHandedOver(deps, cluster, target.id)) await provider.membership.protect?.(cluster, [member]);
  await restoreTagsOrWarn(run, target);
  // A join that brought it back has recorded its own.
  if (target.childId === undefined) await forgetInstallation(deps.store, cluster.id, target.id);
  return ledger.advance(target, "verifying", { ...arrival(run, target), nodeId: member.nodeId, setback: undefined });
}

/** Whether no new boot id shows that the kubelet has outlived the act. */
function isUnproved(run: Run, target: Target): boolean {
  return run.request("roll").action === "script" && !hasEntered(target, "rebooting");
}

function verify(run: Run, target: Target, node: KubeNode | undefined, obstacle: string | undefined): Promise<Target> {
  const { readyWhen, soakMinutes } = run.request("roll");
  const unmet = unmetCondition(run, node, readyWhen) ?? obstacle;
  if (unmet || !node) return waitOn(run, target, node, unmet ?? "its Node", "not-ready");
  const seconds = Math.max(soakMinutes * 60, isUnproved(run, target) ? SOAK_WITHOUT_REBOOT_SECONDS : 0);
  const state = withState(target, { readySince: readySince(node), bootId: node.bootId });
  return run.ledger.advance(target, seconds > 0 ? "soaking" : "opening", { deadline: run.clock.in(seconds), ...state });
}

function soak(run: Run, target: Target, node: KubeNode | undefined): Promise<Target> {
  const { ledger, clock, operation } = run;
  const unmet = unmetCondition(run, node, run.request("roll").readyWhen);
  const hasLapsed = node && (readySince(node) !== stateOf(target).readySince || hasRestarted(target, node));
  if (unmet || hasLapsed) {
    const why = unmet ? `Muster would have had to wait on ${unmet}` : "its Node was down for a while";
    return fail(run, target, node, { code: "soak-failed", message: `It did not stay well during the soak: ${why}.` });
  }
  const isProved =
    !isUnproved(run, target) || clock.secondsSince(target.timeline.at(-1)?.at ?? 0) >= SOAK_WITHOUT_REBOOT_SECONDS;
  if ((operation.cancelRequested && isProved) || clock.hasPassed(target.deadline))
    return ledger.advance(target, "opening");
  return ledger.note(target, { waitingOn: "its soak to end" });
}

async function watch(
  run: Run,
  stale: Target,
  found: KubeNode | undefined,
  look: ProviderLook,
  isAsking: boolean,
): Promise<unknown> {
  const { ledger } = run;
  const { order, lostCalls = 0 } = stateOf(stale);
  const isActing = ACTING.some((phase) => phase === stale.phase);
  if (isActing && !order) return waitOn(run, stale, found, stale.waitingOn ?? "its call to be sent", "timed-out");

  const { node, obstacle } = found ? await hold(run, stale, found) : {};
  let target = ledger.current(stale);
  if (isActing && lostCalls < MAX_LOST_CALLS && (await wasLost(run, target, node, look)))
    return ledger.note(target, withState(target, { order: undefined, lostCalls: lostCalls + 1 }));
  if (target.phase === "scripting") {
    if (order?.isAnswered) return watchScript(run, target, node);
    return waitOn(run, target, node, target.waitingOn ?? "its script to start", "script-failed");
  }
  if (target.phase === "rebooting") target = await watchReboot(run, target, node, isAsking);
  else if (target.phase === "reimaging") target = await watchReimage(run, target, node, look);
  if (target.outcome !== "pending") return target;
  if (target.phase === "verifying") return verify(run, target, node, obstacle);
  return target.phase === "soaking" ? soak(run, target, node) : target;
}

/** A host that does not answer, or a Node that is turned down, must not hold up the others. */
function afterError(run: Run, target: Target, node: KubeNode | undefined, error: unknown): Promise<Target> {
  const code = `${run.request("roll").action}-failed`;
  const isOnHost = target.phase === "scripting" || target.phase === "rebooting";
  const isSilence = [Busy, Unavailable, AccessDenied].some((kind) => error instanceof kind);
  if (isOnHost && isSilence)
    return waitOn(run, target, node, `an answer (${messageOf(error)})`, node?.isReady ? code : "not-ready");
  if (!(error instanceof CallRejected)) throw error;
  return fail(run, target, node, { code, message: error.message });
}

export async function watchNodes(run: Run): Promise<void> {
  const { ledger, provider, clock } = run;
  const watched = ledger.pending(...ACTING, "verifying", "soaking");
  const nodes = await findNodes(run, watched.map(nodeIdentityOf));
  // The provider is asked when a Node looks done, and now and then for failures.
  const isAsking = (target: Target): boolean =>
    run.isDue("provider", ASK_PROVIDER_EVERY_SECONDS, stateOf(target).order?.sentAt ?? clock.now());
  const asked = watched.filter((target) => {
    const node = nodes.get(target.id);
    if (target.phase !== "reimaging")
      return target.phase === "rebooting" && !stateOf(target).order?.isAnswered && isAsking(target);
    return isAsking(target) || clock.hasPassed(target.deadline) || (node?.isReady && hasRestarted(target, node));
  });
  const machines = asked.length > 0 ? await provider.inventory.getMachines(asked.map(({ id }) => id)) : [];
  const look = {
    machines: new Map(machines.map((machine) => [machine.id, machine])),
    members: await membersOf(
      run,
      asked.filter(({ phase }) => phase === "reimaging"),
    ),
    tasks: new TaskReader(run),
  };
  const asking = new Set(watched.filter(isAsking));
  if (asking.size > 0) run.mark("provider");
  await inParallel(watched, (target) => {
    const node = nodes.get(target.id);
    return watch(run, target, node, look, asking.has(target)).catch((error: unknown) =>
      afterError(run, target, node, error),
    );
  });
}
