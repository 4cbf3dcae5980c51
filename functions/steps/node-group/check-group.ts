import { inParallel } from "../../../lib/core/batches.ts";
import type { Failure } from "../../../lib/core/errors.ts";
import type { GroupResize } from "../../../lib/core/records/group-resize.ts";
import { checked } from "../support/check.ts";
import { CANCELLED } from "../support/halt.ts";
import type { Run, StepResult } from "../support/run.ts";
import { conclude, movedNodes } from "./conclude.ts";
import { lookAtGroup, noteBusy, refusePending, SETTLE_SECONDS, type Sighting } from "./group.ts";

const LOOK_EVERY_SECONDS = 15;
const LAST_SEEN_BUSY = "groupBusy";

const NOT_TAKEN: Failure = { code: "timed-out", message: "EMR did not take the scale in time. Nothing has changed." };

function isOverdue({ ledger, clock }: Run): boolean {
  return ledger.pending().some(({ deadline }) => clock.hasPassed(deadline));
}

/** For a scale that has not reached EMR. Returns how many places are still to be asked for. */
async function sendOrStop(run: Run): Promise<number> {
  const { operation, work, ledger } = run;
  const reason = operation.cancelRequested ? CANCELLED : (work.halted ?? (isOverdue(run) ? NOT_TAKEN : undefined));
  if (reason) await refusePending(run, reason);
  return ledger.pending().length;
}

/** EMR cannot stop a scale, so a cancel changes nothing here. Nor does it report a failure: only the nodes tell. */
async function follow(run: Run, resize: GroupResize, { group, nodes }: Sighting): Promise<void> {
  const { ledger, clock } = run;
  if (nodes && !nodes.some(({ id, phase }) => phase === "Creating" && !resize.before.includes(id))) {
    const isComplete = movedNodes(resize, nodes).filter(({ trouble }) => !trouble).length >= Math.abs(resize.by);
    const hasSettled = clock.hasPassed(resize.settleBy) && run.isDue(LAST_SEEN_BUSY, SETTLE_SECONDS);
    if (isComplete || hasSettled) await conclude(run, resize, nodes);
    return;
  }
  run.mark(LAST_SEEN_BUSY);
  if (!isOverdue(run)) return noteBusy(run, group);
  const message = `EMR has not finished scaling ${group.name}, which is ${group.cloudState}, and may yet do so.`;
  await inParallel(ledger.pending(), (target) => ledger.strand(target, { code: "timed-out", message }, target.phase));
}

async function watch(run: Run, resize: GroupResize): Promise<number> {
  const sighting = await lookAtGroup(run, resize.groupId);
  if (!sighting) return 0;
  if (!resize.hasArrived) {
    const looksUntouched = sighting.nodes !== undefined && movedNodes(resize, sighting.nodes).length === 0;
    if (looksUntouched) return run.clock.hasPassed(resize.settleBy) ? sendOrStop(run) : 0;
    await run.update({ groupResize: { ...resize, hasArrived: true } });
  }
  await follow(run, resize, sighting);
  return 0;
}

/** Waits through EXTENDING and REDUCING until the group is RUNNING, and then counts its nodes. */
export async function checkGroup(run: Run): Promise<StepResult> {
  const { groupResize } = run.work;
  const toSend = groupResize && run.ledger.pending().length > 0 ? await watch(run, groupResize) : await sendOrStop(run);
  return checked(run, { toSend }, LOOK_EVERY_SECONDS);
}
