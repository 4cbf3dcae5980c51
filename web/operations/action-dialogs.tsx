import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { cameOutWell, newIdempotencyKey, type OperationView, type RequestInput } from "../../lib/client/index.ts";
import { counted, requestLine, someOf } from "../../lib/client/phrases.ts";
import { Dialog } from "../parts/dialog.tsx";
import { PlanDialog } from "../parts/plan-dialog.tsx";
import { linkTo } from "../route.ts";
import { useSession } from "../session.ts";
import { extentOf, headline } from "./describe.ts";
import { Leftovers } from "./notices.tsx";

interface Props {
  operation: OperationView;
  onClose(): void;
}

const MAY_REINSTALL =
  "I accept that taking a machine out of its pool reinstalls it on some clouds, which erases its disk.";

export function Approve({ operation, onClose }: Props): VNode {
  const { client } = useSession();
  const line = requestLine(operation.request);
  // The service checked this request when it took it, and does so again.
  const request = operation.request as RequestInput;
  return (
    <PlanDialog
      title={`Approve: ${headline(operation)}`}
      verb="Approve"
      isApproval
      plan={(_, options) => client.plan(request, options)}
      onConfirm={() => client.approve(operation.id).then(onClose)}
      onClose={onClose}
    >
      <p>
        <bdi>{operation.actor}</bdi> asked for this. As things stand now, it would do the following.
      </p>
      {line && <code>{line}</code>}
    </PlanDialog>
  );
}

export function Retry({ operation: { id }, onClose }: Props): VNode {
  const { client } = useSession();
  const [idempotencyKey] = useState(newIdempotencyKey);
  return (
    <PlanDialog
      title="Retry what did not succeed"
      verb="Retry"
      plan={(_, options) => client.planRetry(id, {}, options)}
      onConfirm={async (agreed) => {
        const retry = await client.retry(id, agreed, { idempotencyKey });
        location.assign(linkTo("operations", retry.id));
      }}
      onClose={onClose}
    >
      <p>This starts a new operation. No earlier consent carries over to it.</p>
    </PlanDialog>
  );
}

export function Reject({ operation, onClose }: Props): VNode {
  const { client } = useSession();
  const [reason, setReason] = useState("");
  const reject = (): Promise<void> => client.reject(operation.id, { reason: reason.trim() || undefined }).then(onClose);
  return (
    <Dialog title={`Reject: ${headline(operation)}`} verb="Reject" isDestructive onConfirm={reject} onClose={onClose}>
      <p>
        The request of <bdi>{operation.actor}</bdi> ({extentOf(operation) || operation.kind}) ends here, and no machine
        is touched.
      </p>
      <label>
        Reason (optional)
        <input value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
      </label>
    </Dialog>
  );
}

export function Cancel({ operation: { id, kind, status, targets }, onClose }: Props): VNode {
  const { client } = useSession();
  const isWaiting = status === "awaiting-approval";
  const fates = {
    [isWaiting ? "Never starts on" : "Undoes the work on"]: targets.filter(({ outcome }) => outcome === "pending"),
    "Keeps the work on": targets.filter(({ outcome }) => cameOutWell(outcome)),
  };
  // A machine may be attached between this look and the cancel, so the phases cannot rule an undo out.
  const mayDetach = !isWaiting && kind !== "configure";
  return (
    <Dialog
      title="Cancel this operation"
      verb="Cancel the operation"
      isDestructive
      consents={mayDetach ? [MAY_REINSTALL] : []}
      onConfirm={() => client.cancel(id).then(onClose)}
      onClose={onClose}
    >
      <p>
        {isWaiting
          ? "It has not begun, so no machine is touched."
          : "What is unfinished is undone, as far as the cloud allows. What has succeeded stays."}
      </p>
      <ul class="entries card">
        {Object.entries(fates)
          .filter(([, group]) => group.length > 0)
          .map(([fate, group]) => (
            <li key={fate}>
              <strong>
                {fate} {counted(group.length, "target")}
              </strong>
              <p class="mono muted">{someOf(group.map((target) => target.id))}</p>
            </li>
          ))}
      </ul>
    </Dialog>
  );
}

export function Cleanup({ operation: { id, kind, targets }, onClose }: Props): VNode {
  const { client } = useSession();
  return (
    <Dialog
      title="Clean up the leftovers"
      verb="Clean up"
      consents={kind === "configure" ? [] : [MAY_REINSTALL]}
      onConfirm={() => client.cleanup(id).then(onClose)}
      onClose={onClose}
    >
      <p>
        Mend the cause first. The operation then goes on from where it stopped, and lifts the quarantine. Where only a
        person can act, this records that one has.
      </p>
      <Leftovers targets={targets} />
    </Dialog>
  );
}
