import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { newIdempotencyKey, type PoolView, type RequestInputOf } from "../../lib/client/index.ts";
import { counted } from "../../lib/client/phrases.ts";
import { Dialog } from "../parts/dialog.tsx";
import { PlanDialog } from "../parts/plan-dialog.tsx";
import { linkTo } from "../route.ts";
import { useSession } from "../session.ts";

interface Props {
  cluster: string;
  pools: PoolView[];
  machines: string[];
  onClose(): void;
}

function wordsOf(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** A list, so that the service sees a key that was typed twice. */
function labelsOf(text: string): { key: string; value: string }[] {
  return wordsOf(text).map((word) => {
    const [key = "", ...value] = word.split("=");
    return { key, value: value.join("=") };
  });
}

function JoinPlan(props: { title: string; request: RequestInputOf<"join">; onClose(): void }): VNode {
  const { request, ...dialog } = props;
  const { client } = useSession();
  const [idempotencyKey] = useState(newIdempotencyKey);
  return (
    <PlanDialog
      {...dialog}
      verb="Start the join"
      plan={(_, options) => client.plan(request, options)}
      onConfirm={async (agreed) => {
        const { id } = await client.submit({ ...request, ...agreed }, { idempotencyKey });
        location.assign(linkTo("operations", id));
      }}
    />
  );
}

/** The settings, and over them the plan, so that closing the plan leads back to what was typed. */
export function JoinDialog({ cluster, pools, machines, onClose }: Props): VNode {
  const [form, setForm] = useState({ pool: "", labels: "", taints: "" });
  const [isPlanning, setPlanning] = useState(false);
  const field = (
    name: keyof typeof form,
  ): { value: string; onInput(event: { currentTarget: { value: string } }): void } => ({
    value: form[name],
    onInput: (event) => setForm({ ...form, [name]: event.currentTarget.value }),
  });
  const title = `Join ${counted(machines.length, "machine")} to ${cluster}`;
  const request: RequestInputOf<"join"> = {
    kind: "join",
    clusterId: cluster,
    nodePoolId: form.pool,
    instanceIds: machines,
    kubernetesConfig: { labels: labelsOf(form.labels), taints: wordsOf(form.taints) },
  };
  return (
    <>
      <Dialog title={title} verb="Show the plan" onConfirm={async () => setPlanning(true)} onClose={onClose}>
        <label>
          Pool
          <select required {...field("pool")}>
            <option value="">Choose one</option>
            {pools.map(({ id, name }) => (
              // Two pools may share a name.
              <option key={id} value={pools.some((other) => other.name === name && other.id !== id) ? id : name}>
                {name}
              </option>
            ))}
          </select>
        </label>
        <label>
          Labels
          <input class="mono" placeholder="team=ml tier=batch" autocapitalize="off" {...field("labels")} />
        </label>
        <label>
          Taints
          <input class="mono" placeholder="gpu=a10:NoSchedule" autocapitalize="off" {...field("taints")} />
        </label>
      </Dialog>
      {isPlanning && <JoinPlan title={`${title}/${form.pool}`} request={request} onClose={() => setPlanning(false)} />}
    </>
  );
}
