import { inParallel } from "../../core/batches.ts";
import { CallRejected, type Failure, isTransient, sentence } from "../../core/errors.ts";
import type { Member } from "../../core/ports/inventory.ts";
import type { KubeNode } from "../../core/ports/kubernetes.ts";
import { workerOf } from "../../core/ports/traits.ts";
import { nodeIdentityOf, type Target } from "../../core/records/target.ts";
import { readyToDetach, startLeaving, TAKEN_OVER, watchDepartures } from "../../nodes/departures.ts";
import { findNodes, holdNewNode, setStartupTaints } from "../../nodes/kube-nodes.ts";
import { rememberInstallation } from "../../nodes/managed-nodes.ts";
import { advanceWork, aside, isTakenOver, membersOf, TaskReader } from "../../nodes/members.ts";
import { unreadiness } from "../../nodes/readiness.ts";
import { giveUpOverdueRestores } from "../../nodes/restore.ts";
import { resolveUnanswered } from "../../operations/send-once/membership.ts";
import { CANCELLED, halt } from "../../operations/steps/halt.ts";
import { backoff, type CheckResult, checked, fewDue, type Run } from "../../operations/steps/run.ts";
import { nextFocus, nextWave, trippedBreaker, widenIfDue } from "./attach.ts";
import { clearStrayPods, readyToOpen, settingsFor, unmetForJoin } from "./readiness.ts";
import { failJoin, keepReappeared, timedOut } from "./undo.ts";

/** Some agents look for their taint only when they start, so it goes on at once, unless pods may have landed. */
async function taintEarly(run: Run, target: Target, node: KubeNode): Promise<void> {
  if (target.hold === undefined || target.phase !== "joining" || node.isReady) return;
  try {
    await setStartupTaints(run.accessTo(target), node, settingsFor(run, target).startupTaints);
  } catch (error) {
    if (!(error instanceof CallRejected)) throw error;
    await failJoin(run, target, { code: "configure-failed", message: error.message });
  }
}

async function watchNode(run: Run, target: Target, node: KubeNode | undefined): Promise<void> {
  const { ledger, clock } = run;
  const isNew = node !== undefined && target.registeredAt === undefined;
  const held = isNew
    ? await holdNewNode(run.accessTo(target), node, target, run.work.pool, run.provider.traits)
    : undefined;
  const isHeld = target.phase === "held";
  const unmet = isHeld ? unmetForJoin(run, node) : undefined;
  await ledger.note(target, {
    ...(node && { nodeName: node.name, registeredAt: target.registeredAt ?? clock.now() }),
    ...(target.phase === "joining" && {
      readyAt: unreadiness(run, node) ? undefined : (target.readyAt ?? clock.now()),
    }),
    ...(target.phase === "joining" &&
      node &&
      target.registeredAt === undefined && { waitingOn: "the Node to become Ready" }),
    ...(isHeld && { isReleasable: unmet === undefined, waitingOn: unmet ?? target.waitingOn }),
  });
  if (held) await taintEarly(run, target, held);
}

/** The cheap half of the wait: looks in Kubernetes, and holds each Node as soon as it registers. */
export async function watchNodes(run: Run): Promise<Map<string, KubeNode>> {
  const { ledger } = run;
  // One that is waiting for its undo may still come up, and must take no pods then.
  const unheld = ledger.pending("leaving").filter(({ registeredAt }) => registeredAt === undefined);
  const watched = [...ledger.pending("joining", "held"), ...unheld];
  const named = new Set(watched.filter(({ isRunning, registeredAt }) => isRunning ?? registeredAt).map(({ id }) => id));
  const nodes = await findNodes(run, watched.map(nodeIdentityOf), ({ instanceId }) => named.has(instanceId));
  await inParallel(watched, (target) => watchNode(run, target, nodes.get(target.id)));
  return nodes;
}

/** Every node in flight is asked after this often, to catch failures. */
const SWEEP_SECONDS = 75;
/** Sooner after an attach, to learn the node's id: the hold and the scale-in lock need it. */
const PAIRING_SECONDS = 15;
/** A Ready node is normally Running within this. After it, the node is asked after less and less often. */
const EAGER_SECONDS = 15;
const ASK_AGAIN_SECONDS = 2;
/** How long past its deadline a healthy node waits for a lock that is only throttled or unanswered. */
const LOCK_GRACE_SECONDS = 45 * 60;

const THE_LOCK = "the cloud to lock the node against scale-in";

/**
 * A pool that takes one batch at a time makes a join as many times as long as it has batches. Asking that much more
 * rarely keeps the number of calls to that of a pool which takes them all at once, at the price of some seconds' lag.
 */
function secondsBetweenAsks(run: Run): number {
  const { takesOneWriteAtATime, attachBatch } = run.provider.traits;
  const batches = Math.ceil(run.request("join").instanceIds.length / attachBatch);
  return takesOneWriteAtATime ? batches - 1 : 0;
}

/** Cloud calls are rationed: a node is asked after when Kubernetes shows nothing amiss with it, when it is overdue, and now and then. */
function dueForAsking(run: Run): Target[] {
  const { ledger, clock } = run;
  const inFlight = ledger.pending("joining", "configuring", "held");
  const earliest = Math.min(
    ...inFlight.map(({ attachedAt, timeline }) => attachedAt ?? timeline[0]?.at ?? clock.now()),
  );
  const { pollSeconds } = run.provider.traits;
  const sweepSeconds = pollSeconds ? backoff(run, earliest, 2 * pollSeconds, 20) : SWEEP_SECONDS;
  const isUnpaired = ({ nodeId, attachedAt }: Target): boolean =>
    nodeId === undefined &&
    (pollSeconds !== undefined ||
      run.isDue("sweep", backoff(run, attachedAt, PAIRING_SECONDS, SWEEP_SECONDS), attachedAt));
  if (run.isDue("sweep", sweepSeconds, earliest) || inFlight.some(isUnpaired)) {
    run.mark("sweep");
    return inFlight;
  }
  const isDue = ({ phase, readyAt, deadline, isReleasable }: Target): boolean => {
    if (clock.hasPassed(deadline) && !isReleasable) return true;
    if (phase !== "joining" || readyAt === undefined) return false;
    const isNews = readyAt > (run.state.marks.ask ?? 0);
    const isEager = clock.secondsSince(readyAt) < EAGER_SECONDS;
    const interval = isNews ? 0 : isEager ? ASK_AGAIN_SECONDS : backoff(run, readyAt, 4, SWEEP_SECONDS);
    return run.isDue("ask", Math.max(interval, secondsBetweenAsks(run)));
  };
  // A call that is being made anyway might as well ask after every Ready node.
  const isReady = ({ phase, readyAt }: Target): boolean => phase === "joining" && readyAt !== undefined;
  return inFlight.some(isDue) ? inFlight.filter((target) => isDue(target) || isReady(target)) : [];
}

/** Locks new members against scale-in, where the cloud needs that. It may refuse while they install. */
async function protect(run: Run, asked: Target[], members: Map<string, Member>): Promise<"delayed" | undefined> {
  const { provider, cluster, ledger } = run;
  const listed = asked.filter(({ id, attachedAt, isProtected }) => attachedAt && !isProtected && members.has(id));
  // A batch is refused whole, so those that wait only for the lock do not share one with those that still install.
  const running = listed.filter(({ id }) => members.get(id)?.phase === "Running");
  const exposed = running.length > 0 ? running : listed;
  if (!provider.membership.protect || exposed.length === 0) return;
  try {
    await provider.membership.protect(
      cluster,
      exposed.flatMap(({ id }) => members.get(id) ?? []),
    );
  } catch (error) {
    if (isTransient(error)) return "delayed";
    if (error instanceof CallRejected) return;
    throw error;
  }
  await inParallel(exposed, (target) => ledger.note(target, { isProtected: true }));
}

async function judgeAbsent(run: Run, tasks: TaskReader, target: Target): Promise<unknown> {
  await run.ledger.note(target, { waitingOn: await tasks.explain(target, "the cloud to list the node") });
  const isAbsent = await tasks.isSurelyAbsent(target);
  const reason = await tasks.failure(target);
  const message = `The machine is not in the pool: ${sentence(reason ?? "the cloud gives no reason")}`;
  const error = { code: "node-failed", message };
  // There is no member to keep, and an undo finds what the cloud has left behind or bought in its place.
  if (run.request("join").onFailure === "keep" && target.attachedAt !== undefined)
    return isAbsent && startLeaving(run, target, { error });
  if (isAbsent || (reason !== undefined && target.nodeId === undefined)) return failJoin(run, target, error);
}

async function judge(
  run: Run,
  tasks: TaskReader,
  target: Target,
  member: Member,
  node: KubeNode | undefined,
): Promise<unknown> {
  const { ledger, provider } = run;
  if (isTakenOver(run, target, member)) return ledger.markNeedsAttention(target, TAKEN_OVER, undefined);
  const isFirstSeen = target.attachedAt !== undefined && target.nodeId === undefined;
  if (isFirstSeen) await rememberInstallation(run.deps.store, member, run.request("join"));
  const { nodeId, nodeName = target.nodeName, privateIp = target.privateIp, phase, cloudState } = member;
  const seen = { nodeId, nodeName, privateIp, missingSince: undefined, isRunning: phase === "Running" || undefined };

  if (phase === "Failed" || phase === "Deleting") {
    const reasons = new Set([member.reason, await tasks.failure(target)].flatMap((reason) => reason ?? []));
    const message = `The ${workerOf(provider.traits)} reports the node as ${[cloudState, ...reasons].join(": ")}`;
    return failJoin(run, await ledger.note(target, seen), { code: "node-failed", message });
  }
  if (target.phase !== "joining") return ledger.note(target, seen);
  const isExposed = provider.membership.protect && target.attachedAt !== undefined && !target.isProtected;
  const waitingOn =
    phase === "Running"
      ? (unreadiness(run, node) ?? (isExposed ? THE_LOCK : undefined))
      : await tasks.explain(
          target,
          `the ${workerOf(provider.traits)}, where the node is ${cloudState}${aside(member.reason)}`,
        );
  if (waitingOn) return ledger.note(target, { ...seen, waitingOn, hasStrayPods: undefined });
  const obstacle = node && target.hasStrayPods && (await clearStrayPods(run, target, node));
  if (obstacle) return ledger.note(target, { ...seen, waitingOn: obstacle });
  return ledger.advance(target, "configuring", { ...seen, hasStrayPods: undefined });
}

/** The costly half of the wait: asks the cloud about the nodes that are due, and acts on failures and deadlines. */
export async function watchCloud(run: Run, nodes: Map<string, KubeNode>): Promise<void> {
  const { ledger, clock } = run;
  const asked = dueForAsking(run);
  if (asked.length === 0) return;
  await advanceWork(run, asked);
  const members = await membersOf(run, asked);
  run.mark("ask");
  const lock = await protect(run, asked, members);

  const tasks = new TaskReader(run);
  await inParallel(asked, async (stale) => {
    const target = ledger.current(stale);
    const member = members.get(target.id);
    await (member ? judge(run, tasks, target, member, nodes.get(target.id)) : judgeAbsent(run, tasks, target));

    // The deadline is judged after a look, so a node that came up in time is not undone for Muster's being late.
    const { outcome, phase, deadline, isReleasable, waitingOn = run.work.waitingOn } = ledger.current(target);
    // One that lacks only Muster's own patches has its tries counted instead.
    const isFit = phase === "configuring" || isReleasable;
    if (outcome !== "pending" || phase !== target.phase || isFit || !clock.hasPassed(deadline)) return;
    // An outage is no reason to reinstall a node that lacks nothing else.
    const lacksOnlyLock = lock === "delayed" && waitingOn === THE_LOCK;
    if (lacksOnlyLock && deadline !== undefined && clock.secondsSince(deadline) < LOCK_GRACE_SECONDS) return;
    await failJoin(run, target, timedOut(run, waitingOn));
  });
}

/** With no call taken at all. `watchDepartures` starts it afresh while the line for the pool moves. */
const LONGEST_BLOCK_SECONDS = 2 * 3600;

/** A node is normally in service well within this of registering, and registers within ten times as long. */
const IMMINENT_SECONDS = 90;

/** Also how long a cancel may go unnoticed. */
const LONGEST_WAIT_SECONDS = 30;

/** How often a node that looks fit after its deadline is given another try at setting its labels and lifting its hold. */
const MAX_LATE_TRIES = 5;

/**
 * The deadline spares a node that has just got further, since it may be Muster that was late. One that keeps falling
 * back, or whose writes keep failing, always looks like that. Tries are counted, so that an outage uses up none.
 */
async function limitLateTries(run: Run): Promise<void> {
  const { ledger, clock, work } = run;
  const late = [...ledger.pending("configuring"), ...readyToOpen(run)].filter(({ deadline }) =>
    clock.hasPassed(deadline),
  );
  await inParallel(late, (target) => {
    const { lateTries = 0, setback = work.waitingOn } = target;
    // One that has fallen back before is not merely late.
    if (lateTries < (target.setback ? 1 : MAX_LATE_TRIES)) return ledger.note(target, { lateTries: lateTries + 1 });
    return failJoin(run, target, timedOut(run, setback));
  });
}

function blockage({ work, clock }: Run): Failure | undefined {
  if (work.blockedSince === undefined || clock.secondsSince(work.blockedSince) < LONGEST_BLOCK_SECONDS)
    return undefined;
  return { code: "cloud-busy", message: `The cloud took no attach for two hours. Its last answer: ${work.waitingOn}` };
}

/** A cancel, or one failure under `rollback-all`, undoes all that is unfinished. The breaker only stops new waves. */
async function stopIfDue(run: Run): Promise<void> {
  await widenIfDue(run);
  const request = run.request("join");
  const breaker = trippedBreaker(request, run.ledger.all());
  const undoAll = run.operation.cancelRequested
    ? CANCELLED
    : request.onFailure === "rollback-all"
      ? breaker
      : undefined;
  if (run.ledger.pending("queued").length > 0 || undoAll) await halt(run, undoAll ?? breaker ?? blockage(run));
  if (!undoAll) return;
  const reason = undoAll === CANCELLED ? undoAll : (run.work.halted ?? undoAll);
  await inParallel(run.ledger.pending("joining", "configuring", "held"), (target) => failJoin(run, target, reason));
}

/** Every 5 s until a Node registers, every 2 s until it is Ready, then every second; more rarely for one that is stuck. */
function secondsUntilLook(run: Run, target: Target, node: KubeNode | undefined): number {
  const { clock } = run;
  const { registeredAt, attachedAt = clock.now(), isReleasable } = target;
  if (isReleasable) return 15;
  const { pollSeconds } = run.provider.traits;
  if (pollSeconds) return Math.ceil(Math.min(10, Math.max(pollSeconds, clock.secondsSince(attachedAt) / 20)));
  // Until it registers, a node has no hold.
  if (registeredAt === undefined) return clock.secondsSince(attachedAt) < 10 * IMMINENT_SECONDS ? 5 : 10;
  const waited = clock.secondsSince(registeredAt);
  if (waited >= IMMINENT_SECONDS) return Math.ceil(Math.min(LONGEST_WAIT_SECONDS, waited / 20));
  return node?.isReady && secondsBetweenAsks(run) <= 1 ? 1 : 2;
}

/** Looks at the outside world, moves each target to the phase that it is really in, and says what is to be done next. */
export async function checkPhase(run: Run): Promise<CheckResult<"toConfigure" | "toUndo" | "toAttach">> {
  const { ledger } = run;
  await resolveUnanswered(run);
  await stopIfDue(run);
  const starting = ledger.pending("joining").filter(({ isRunning }) => !isRunning);
  const nodes = await watchNodes(run);
  await watchCloud(run, nodes);
  // Where the look itself takes a machine into the cluster, the Nodes that were read before it are out of date.
  const hasArrived = (target: Target): boolean => ledger.current(target).isRunning === true;
  if (run.provider.membership.advance && starting.some(hasArrived)) await watchCloud(run, await watchNodes(run));
  await limitLateTries(run);
  await stopIfDue(run);
  await giveUpOverdueRestores(run);
  const departureWait = await watchDepartures(run);
  await keepReappeared(run);

  const waits = ledger
    .pending()
    .map((target) =>
      target.phase === "detaching" ? departureWait : secondsUntilLook(run, target, nodes.get(target.id)),
    );
  const toConfigure = [...ledger.pending("configuring"), ...readyToOpen(run)];
  const counts = {
    toConfigure: toConfigure.length,
    toUndo: readyToDetach(run).length + ledger.pending("restoring").length,
    toAttach: nextWave(run).length,
  };
  const result = await checked(run, counts, Math.min(LONGEST_WAIT_SECONDS, ...waits));
  // Under `rollback-all`, whether one node may open depends on all the others.
  const due = run.request("join").onFailure === "rollback-all" ? undefined : fewDue(run, toConfigure);
  return { ...result, focus: nextFocus(run), due };
}
