import { register, reportGpus, reportReady } from "./kubelet.ts";
import type { Model } from "./model.ts";
import type { Behaviour } from "./specs.ts";
import type { Machine, Member, MemberStatus, NodeSettings, Pool } from "./types.ts";

// Nothing here refuses anything: each cloud checks its own preconditions, in its own words, before it calls.

export interface AttachOptions {
  /** In place of the pool's own. */
  settings?: Partial<NodeSettings>;
  /** True unless told. */
  reinstall?: boolean;
  wipeDataDisks?: boolean;
  /** Makes initialisation fail whatever the machine's behaviour, for a mistake that a cloud finds late. */
  doomed?: boolean;
}

export interface DetachOptions {
  /** Prepaid and protected machines are kept all the same. */
  destroy: boolean;
  /** Whether a machine that is kept has its system disk erased. */
  reinstall: boolean;
  wipeDataDisks?: boolean;
}

/** Starts a join, and raises the pool's count. */
export function attach(model: Model, pool: Pool, machine: Machine, options: AttachOptions = {}): Member {
  if (options.reinstall ?? true) machine.diskWipes++;
  if (options.wipeDataDisks) machine.dataDiskWipes++;
  pool.desired++;
  const member = enrol(model, pool, machine, options.settings);
  initialise(model, member, options.doomed);
  return member;
}

/** Makes a member that is running from the start. */
export function seat(model: Model, pool: Pool, machine: Machine, id?: string): Member {
  pool.desired++;
  const member = enrol(model, pool, machine, {}, id);
  member.stale = undefined;
  register(member, model.agenda.now);
  reportReady(member, "True");
  startRunning(model, member);
  return member;
}

/** Starts a removal, and lowers the pool's count, though not again when a failed removal is repeated. */
export function detach(model: Model, member: Member, options: DetachOptions): void {
  const { machine, pool } = member;
  const wasHealthy = member.status.phase === "running";
  if (!member.leaving) pool.desired = Math.max(0, pool.desired - 1);
  member.leaving = true;
  member.stale = { until: listedBy(model), status: model.listedStatus(member) };
  member.forced = undefined;
  setStatus(model, member, { phase: "deleting" });

  const seconds = model.random.between(model.timing.detachSeconds, `detach/${machine.id}/${machine.joins}`);
  unlessInterrupted(model, member, seconds, () => {
    if (machine.behaviour === "cleanup-fails") {
      return setStatus(model, member, { phase: "failed", failure: "cleanup-failed" });
    }
    dismiss(member, machine.leavesNode === "always" || (machine.leavesNode === "if-failed" && !wasHealthy));
    if (options.destroy && machine.billing === "postpaid" && !machine.deletionProtection) {
      machine.exists = false;
      return;
    }
    if (options.reinstall) machine.diskWipes++;
    if (options.wipeDataDisks) machine.dataDiskWipes++;
  });
}

/** A join under way starts over with the new behaviour, without another wipe, so that a stuck node can come up late. */
export function setBehaviour(model: Model, machine: Machine, behaviour: Behaviour): void {
  const { member } = machine;
  const startsOver = member?.status.phase === "creating" && behaviour !== machine.behaviour;
  machine.behaviour = behaviour;
  if (!startsOver) return;
  setStatus(model, member, { phase: "creating" });
  initialise(model, member);
}

/** Starts or stops a machine. A running member that is stopped fails, and recovers when it is started. */
export function setPower(model: Model, machine: Machine, status: "running" | "stopped"): void {
  machine.status = status;
  const { member } = machine;
  if (member?.runningAt === undefined || member.leaving) return;
  const isUp = status === "running";
  setStatus(model, member, isUp ? { phase: "running" } : { phase: "failed", failure: "not-ready" });
  reportReady(member, isUp ? "True" : "Unknown");
}

/** Records a member in `creating`, without touching the pool's count. */
export function enrol(
  model: Model,
  pool: Pool,
  machine: Machine,
  settings: Partial<NodeSettings> = {},
  id = model.newId(pool.cluster, "member"),
): Member {
  const { cluster } = pool;
  const member: Member = {
    id,
    machine,
    pool,
    nodeName: cluster.conventions.nodeName(machine, pool),
    settings: {
      labels: settings.labels ?? pool.labels,
      taints: settings.taints ?? pool.taints,
      cordon: settings.cordon ?? pool.cordon,
    },
    status: { phase: "creating" },
    stale: { until: listedBy(model) },
    scaleInProtected: false,
    leaving: false,
    createdAt: model.agenda.now,
    updatedAt: model.agenda.now,
  };
  machine.member = member;
  machine.cluster = cluster;
  machine.joins++;
  pool.members.add(member);
  pool.counts.creating++;
  cluster.members.set(id, member);
  cluster.membersByNodeName.set(member.nodeName, member);
  return member;
}

/** Puts a new member's whole initialisation on the agenda. Its behaviour is the machine's at this moment. */
export function initialise(model: Model, member: Member, doomed = false): void {
  const { timing, random, agenda } = model;
  const { id, joins, behaviour } = member.machine;
  const done = random.between(timing.joinSeconds, `join/${id}/${joins}`);
  const registrationLead = random.between(timing.registrationLeadSeconds, `registration/${id}/${joins}`);
  const readyLead = Math.min(registrationLead, random.between(timing.readyLeadSeconds, `ready/${id}/${joins}`));
  const at = (seconds: number, happen: () => void): void => unlessInterrupted(model, member, seconds, happen);

  if (member.registeredAt === undefined) at(done - registrationLead, () => register(member, agenda.now));
  if (doomed || behaviour === "init-fails" || behaviour === "cleanup-fails") {
    at(done, () => setStatus(model, member, { phase: "failed", failure: "init-failed" }));
  } else if (behaviour === "never-ready") {
    at(timing.giveUpSeconds, () => setStatus(model, member, { phase: "failed", failure: "not-ready" }));
  } else if (behaviour === "healthy") {
    at(done - readyLead, () => reportReady(member, "True"));
    at(done, () => startRunning(model, member));
  }
}

/** Drops the cloud's record of a member at once, without touching the pool's count. */
export function dismiss(member: Member, leaveNode: boolean): void {
  const { machine, pool, nodeName } = member;
  machine.member = undefined;
  pool.members.delete(member);
  pool.counts[member.status.phase]--;
  pool.cluster.members.delete(member.id);
  pool.cluster.membersByNodeName.delete(nodeName);
  if (leaveNode) reportReady(member, "Unknown");
  else pool.cluster.kubernetes.nodes.delete(nodeName);
}

function setStatus(model: Model, member: Member, status: MemberStatus): void {
  member.pool.counts[member.status.phase]--;
  member.pool.counts[status.phase]++;
  member.status = status;
  member.updatedAt = model.agenda.now;
}

function startRunning(model: Model, member: Member): void {
  const { kubernetes, conventions } = member.pool.cluster;
  const { gpus, gpuDelaySeconds } = member.machine;
  setStatus(model, member, { phase: "running" });
  member.runningAt = model.agenda.now;
  kubernetes.nodes.edit(member.nodeName, "cloud", ({ spec }) => {
    spec.taints = spec.taints?.filter(({ key }) => !conventions.startupTaints.some((taint) => taint.key === key));
  });
  if (gpus > 0 && gpuDelaySeconds !== "never") {
    unlessInterrupted(model, member, gpuDelaySeconds, () => reportGpus(member));
  }
}

/** Drops the happening if, by then, the member has left or its status has changed. */
function unlessInterrupted(model: Model, member: Member, seconds: number, happen: () => void): void {
  const { status } = member;
  model.agenda.after(seconds, () => {
    if (member.machine.member === member && member.status === status) happen();
  });
}

function listedBy({ agenda, timing }: Model): number {
  return agenda.now + agenda.span(timing.listLagSeconds);
}
