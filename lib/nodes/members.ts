import { digest } from "../core/hash.ts";
import type { Member } from "../core/ports/inventory.ts";
import type { CloudTask } from "../core/ports/provider.ts";
import type { Target } from "../core/records/target.ts";
import { readScript } from "../operations/scripts.ts";
import type { Run } from "../operations/steps/run.ts";

/** How long an attached machine may take to show in the cloud's list at all. */
export const LONGEST_LIST_LAG_SECONDS = 600;

/** A wait that has lasted this long is worth a call to see whether somebody has paused the cloud's work. */
const SLOW_SECONDS = 300;

export async function membersOf({ provider, cluster }: Run, targets: Target[]): Promise<Map<string, Member>> {
  const ids = targets.map(({ id }) => id);
  const members = ids.length === 0 ? [] : await provider.inventory.listMembers(cluster.id, ids);
  return new Map(members.map((member) => [member.instanceId, member]));
}

/** Where Muster itself does the work on the machines, takes it a step further. Call it just before listing them. */
export async function advanceWork(run: Run, targets: Target[]): Promise<void> {
  const { provider, operation, deps } = run;
  if (!provider.membership.advance) return;
  const isWanted = ({ phase, attachedAt }: Target): boolean =>
    phase === "joining" && attachedAt !== undefined && !operation.cancelRequested;
  run.requireFresh();
  await provider.membership.advance({
    operationId: operation.id,
    instanceIds: targets.map(({ id }) => id),
    mayStart: new Set(targets.filter(isWanted).map(({ id }) => id)),
    async confirm(instanceId) {
      for (const target of targets.filter(({ id }) => id === instanceId)) await run.confirm(target);
    },
    script: async () => (await readScript(deps.secrets, run.request("join"))).initializeScript,
  });
}

/** An attach's client token. It makes a resend idempotent, and shows which operation attached a machine. */
export function attachToken({ operation }: Run, instanceIds: string[]): string {
  return `${operation.id}-${digest(instanceIds).slice(0, 16)}`;
}

/** Whether a member can be the result of this operation's attach. Only such a member is ever undone. */
export function isOurs({ operation, provider }: Run, poolId: string | undefined, member: Member): boolean {
  const hasOurToken = !provider.traits.hasClientToken || (member.token?.startsWith(operation.id) ?? true);
  return member.poolId === poolId && hasOurToken;
}

/** Whether the machine has been put somewhere else, or joined anew, by somebody else since Muster last saw it. */
export function isTakenOver(run: Run, target: Target, member: Member): boolean {
  if (target.attachedAt !== undefined && !isOurs(run, target.poolId, member)) return true;
  return member.poolId !== target.poolId || (target.nodeId ?? member.nodeId) !== member.nodeId;
}

/** To let go of a machine that the list has yet to show would leave it in its pool, where no operation can see it. */
export function mayYetShow({ ledger, clock }: Run, target: Target): boolean {
  const { attachedAt, nodeId } = ledger.current(target);
  return attachedAt !== undefined && nodeId === undefined && clock.secondsSince(attachedAt) < LONGEST_LIST_LAG_SECONDS;
}

/** What the cloud's tasks say, asking about each at most once. */
export class TaskReader {
  private readonly tasks = new Map<string, Promise<CloudTask | undefined>>();
  private readonly pools = new Map<string, Promise<boolean>>();
  private pause: Promise<string | undefined> | undefined;

  constructor(private readonly run: Run) {}

  private taskOf({ taskId }: Target): Promise<CloudTask | undefined> | undefined {
    if (taskId === undefined) return undefined;
    const task = this.tasks.get(taskId) ?? this.run.provider.membership.getTask?.(this.run.cluster.id, taskId);
    if (task) this.tasks.set(taskId, task);
    return task;
  }

  /** Why the target's task failed, if it did. */
  async failure(target: Target): Promise<string | undefined> {
    const task = await this.taskOf(target);
    return task?.failures.get(target.id) ?? (task?.state === "failed" ? (task.reason ?? "its task failed") : undefined);
  }

  /** Whether the cloud may still be acting on the target's last call. */
  async isAtWork(target: Target): Promise<boolean> {
    const task = await this.taskOf(target);
    if (task) return task.state === "running";
    const { poolId } = target;
    // It had left before the operation began, and was sent nothing.
    if (poolId === undefined) return false;
    const inFlight =
      this.pools.get(poolId) ??
      this.run.provider.membership.hasWorkInFlight(this.run.cluster.id, poolId, this.run.operation.createdAt);
    this.pools.set(poolId, inFlight);
    return inFlight;
  }

  /** What the target is waiting on, with the cloud's paused task if it has been waiting long and there is one. */
  async explain({ timeline, deadline }: Target, waitingOn: string): Promise<string> {
    const { clock, provider, cluster } = this.run;
    if (clock.secondsSince(timeline.at(-1)?.at ?? 0) < SLOW_SECONDS && !clock.hasPassed(deadline)) return waitingOn;
    this.pause ??= provider.membership.describePause?.(cluster.id);
    const pause = await this.pause;
    return pause ? `${waitingOn}; ${pause}` : waitingOn;
  }

  /** Lists lag, so a machine counts as absent only after a while, and with no task running for it. */
  async isSurelyAbsent(target: Target): Promise<boolean> {
    const { ledger, clock, provider } = this.run;
    const { missingSince } = ledger.current(target);
    if (await this.isAtWork(target)) {
      await ledger.note(target, { missingSince: undefined });
      return false;
    }
    await ledger.note(target, { missingSince: missingSince ?? clock.now() });
    if (mayYetShow(this.run, target)) return false;
    return missingSince !== undefined && clock.secondsSince(missingSince) >= provider.traits.settleSeconds;
  }
}

/** The provider's reason for a member's state, such as a silent host, to follow what a target is waiting on. */
export function aside(reason: string | undefined): string {
  return reason ? ` (${reason.replace(/\.$/, "")})` : "";
}
