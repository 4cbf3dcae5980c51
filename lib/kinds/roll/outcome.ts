import { inParallel } from "../../core/batches.ts";
import { type Failure, sentence } from "../../core/errors.ts";
import {
  ANNOTATIONS,
  type CarriedSettings,
  handOverPatch,
  isInPlace,
  liftHoldPatch,
  loadBalancerReturn,
} from "../../core/node-change.ts";
import type { KubeNode, NodePatch } from "../../core/ports/kubernetes.ts";
import { nodeIdentityOf, type Target } from "../../core/records/target.ts";
import { MACHINE_MISSING } from "../../nodes/conclude-departures.ts";
import { editNode, findNodes } from "../../nodes/kube-nodes.ts";
import { unmetCondition } from "../../nodes/readiness.ts";
import { restoreTagsOrWarn, startRestoring } from "../../nodes/restore.ts";
import type { Run, StepResult } from "../../operations/steps/run.ts";
import { isTouched, stateOf, withState } from "./state.ts";

// How a node's turn ends: it is opened, put back as it was, or left cordoned for a person.

/** Leaves room in the message for the next step. */
const MAX_REASON_LENGTH = 300;

export const NODE_DELETED: Failure = { code: "node-missing", message: "Its Node has gone from Kubernetes." };

/** What the target carries, if this Node is a new one, which has yet to be seen with it. */
export function dueOn(target: Target, node: KubeNode | undefined): CarriedSettings | undefined {
  const { isCarryDue, nodeUid } = stateOf(target);
  return isCarryDue || (node && node.uid !== nodeUid) ? target.carried : undefined;
}

/** A new Node is cordoned by Muster's hold alone. This makes that the cordon which the old one had. */
function cordonReturn(node: KubeNode, { managed = [] }: CarriedSettings): NodePatch | undefined {
  const patch = handOverPatch(node);
  if (!patch || !managed.includes(ANNOTATIONS.cordon)) return patch;
  return { ...patch, annotations: { ...patch.annotations, [ANNOTATIONS.cordon]: "true" } };
}

function nextStep(run: Run, target: Target, { code }: Failure): string {
  const { imageId } = run.request("roll");
  const { formerImageId = imageId } = stateOf(target);
  const node = `${run.cluster.name} ${target.id}`;
  if (imageId !== undefined && formerImageId !== imageId)
    return `To put the old image back: muster roll ${node} --image-id ${formerImageId}`;
  const [retry, uncordon] = [`\`muster retry ${run.operation.id}\``, `\`muster uncordon ${node}\``];
  if (code === "script-failed")
    return `Roll again with a corrected script, run the same script with ${retry}, or open it as it is with ${uncordon}.`;
  return `See to the machine, then run ${retry}, or open it as it is with ${uncordon}.`;
}

/** A node that nothing was sent to goes back into service. Any other stays cordoned, and is named with the next step. */
export async function fail(run: Run, stale: Target, node: KubeNode | undefined, failure: Failure): Promise<Target> {
  const { ledger, provider } = run;
  const target = ledger.current(stale);
  if (node && !isTouched(target)) return startRestoring(run, target, failure);
  if (!node && (await provider.inventory.getMachines([target.id])).length === 0)
    return ledger.end(target, "missing", { error: MACHINE_MISSING });
  // A reinstall that failed may have dropped them all the same.
  await restoreTagsOrWarn(run, target);

  const reason = failure.message.slice(0, MAX_REASON_LENGTH).replace(/\.?$/, ".");
  const error = {
    code: failure.code,
    message: `${sentence(reason)} ${node ? "It stays cordoned. " : ""}${nextStep(run, target, failure)}`,
  };
  const due = dueOn(target, node);
  if (!due || (node && isInPlace(node, due))) {
    if (node && due?.cordon) await editNode(run.accessTo(target), node, (current) => cordonReturn(current, due));
    return ledger.end(target, "kept", { error, carried: undefined });
  }
  if (stateOf(target).wasGivenUp) return ledger.end(target, "kept", { error });
  await ledger.note(target, { error, hold: "early", ...withState(target, { wasGivenUp: true }) });
  const message =
    "Its new Node has yet to get the old one's labels and taints. Once it has registered, a cleanup sets them.";
  await ledger.markNeedsAttention(target, { code: failure.code, message }, target.phase);
  // The tick cordons a Node that comes up late.
  return ledger.note(target, { awaitsHold: true });
}

function openingPatch(target: Target, node: KubeNode): NodePatch | undefined {
  const due = dueOn(target, node);
  // Under somebody else's cordon there is no hold to lift, but the drain's label still goes.
  const wasBalanced = target.before?.labels.some(({ value }) => value === null);
  const label = wasBalanced ? loadBalancerReturn(node) : {};
  const patch = { ...label, ...(due?.cordon ? cordonReturn(node, due) : liftHoldPatch(node, undefined)) };
  return Object.keys(patch).length > 0 ? patch : undefined;
}

/** Lifts Muster's hold, under the version at which the Node was seen to be well. Anybody else's cordon stays. */
export async function openNodes(run: Run): Promise<StepResult> {
  const opening = run.ledger.pending("opening");
  const { readyWhen } = run.request("roll");
  const nodes = await findNodes(run, opening.map(nodeIdentityOf));
  await inParallel(opening, async (target) => {
    const node = nodes.get(target.id);
    if (!node) return fail(run, target, node, NODE_DELETED);
    const lack = (current: KubeNode): string | undefined => unmetCondition(run, current, readyWhen);
    const opened = await editNode(run.accessTo(target), node, (current) =>
      lack(current) ? undefined : openingPatch(target, current),
    );
    if (!openingPatch(target, opened)) return run.ledger.end(target, "succeeded", { carried: undefined });
    const message = `It fell ill again before it could be opened: Muster was waiting on ${lack(opened) ?? "the Node to take the change"}.`;
    return fail(run, target, opened, { code: "not-ready", message });
  });
  return { waitSeconds: 0 };
}
