import { Busy, Conflict, Throttled, Unavailable } from "../../../lib/core/errors.ts";
import type { GroupResize } from "../../../lib/core/records/group-resize.ts";
import { lastingFailure } from "../../../lib/operations/failures.ts";
import type { Run, StepResult } from "../support/run.ts";
import { IN_FLIGHT_MS, SEND_WITHIN_MS } from "../support/send-once.ts";
import { lookAtGroup, noteBusy, refusePending, SETTLE_SECONDS } from "./group.ts";

const PAUSE_SECONDS = 10;

type Order = Omit<GroupResize, "settleBy" | "hasArrived">;

/** The call that the pending places come to, if the group is still as it was when they were worked out. */
async function firstOrder(run: Run): Promise<Order | undefined> {
  const { ledger, operation } = run;
  const pending = ledger.pending();
  const groupId = pending[0]?.poolId;
  const sighting = groupId === undefined ? undefined : await lookAtGroup(run, groupId);
  if (!sighting) return undefined;
  const { group, nodes } = sighting;
  if (!nodes) return void (await noteBusy(run, group));

  const isGrowing = pending[0]?.phase === "joining";
  const counted = run.work.resize?.from;
  if (nodes.length !== counted) {
    const message = `Somebody else has just scaled ${group.name} from ${counted} to ${nodes.length} nodes. Ask again.`;
    return void (await refusePending(run, { code: "pool-changed", message }));
  }
  const by = isGrowing ? pending.length : -pending.length;
  return { groupId: group.id, by, token: operation.id, before: nodes.map(({ id }) => id) };
}

async function send(run: Run, order: Order, isRepeat: boolean): Promise<void> {
  const { clock, cluster, deps } = run;
  const sendBy = clock.now() + SEND_WITHIN_MS;
  const sent = { ...order, hasArrived: false, settleBy: clock.in(SETTLE_SECONDS) + SEND_WITHIN_MS + IN_FLIGHT_MS };
  await run.update({ groupResize: sent }, (current) => {
    if (current.cancelRequested) throw new Conflict(`${current.id} has just been cancelled`);
  });
  if (clock.hasPassed(sendBy)) throw new Unavailable("The time in which to send the scale ran out");

  try {
    await deps.nodeGroups(cluster.account).resize({ clusterId: cluster.id, ...order });
  } catch (error) {
    const halted = lastingFailure(error);
    const hadNoEffect = halted !== undefined || error instanceof Throttled || error instanceof Busy;
    // A repeat may be turned down just because the first has landed, so it stays in doubt.
    if (hadNoEffect) await run.update({ halted, ...(!isRepeat && { groupResize: undefined }) });
    if (halted) return;
    throw error;
  }
  await run.update({ groupResize: { ...sent, hasArrived: true, settleBy: clock.in(SETTLE_SECONDS) } });
}

/** Sends the difference. One that went unanswered is sent again unchanged, and only when the check asks for it. */
export async function resizeGroup(run: Run): Promise<StepResult> {
  const { groupResize: earlier, halted } = run.work;
  if (halted || run.operation.cancelRequested) return { waitSeconds: 0 };
  if (earlier) {
    const isAskedFor = (run.state.counts.toSend ?? 0) > 0 && run.clock.hasPassed(earlier.settleBy);
    if (isAskedFor && !earlier.hasArrived) await send(run, earlier, true);
  } else {
    const order = await firstOrder(run);
    if (order) await send(run, order, false);
  }
  return { waitSeconds: run.ledger.pending().length > 0 ? PAUSE_SECONDS : 0 };
}
