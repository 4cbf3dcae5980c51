import { MusterClient, type OperationView, type RequestInput } from "../lib/client/index.ts";
import type { InstanceState } from "../simulator/index.ts";
import { watch } from "./flow/follow.ts";
import type { Sandbox } from "./launch.ts";
import { verdictLines } from "./output/operation.ts";
import { planLines } from "./output/plan.ts";
import { type Screen, styled } from "./output/screen.ts";

const CLUSTER = "vke-demo";
const POOL = "workers";

function isInService({ pool, node }: InstanceState): boolean {
  if (pool !== POOL || !node) return false;
  const isReady = node.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
  const isTainted = node.spec.taints?.some(({ key, value }) => key === "gpu" && value === "a10") === true;
  return isReady && isTainted && node.metadata.labels.team === "ml" && !node.spec.unschedulable;
}

/** What should be true afterwards, each claim with whether it is. All but the last rest on the simulator alone. */
export function findings(good: InstanceState[], bad: InstanceState, operation: OperationView): [string, boolean][] {
  const outcomeOf = (id: string): string | undefined => operation.targets.find((target) => target.id === id)?.outcome;
  return [
    [`${good.length} nodes are in the pool: Ready, labelled, tainted and schedulable`, good.every(isInService)],
    [`${bad.id} is out of the cluster, and left no Node behind`, bad.pool === null && bad.node === null],
    ["Every machine still exists", [...good, bad].every(({ exists }) => exists)],
    [
      "Disks were wiped only as planned: once to join, and once for the undo",
      good.every(({ diskWipes }) => diskWipes === 1) && bad.diskWipes <= 2,
    ],
    [
      "Muster reported just that",
      good.every(({ id }) => outcomeOf(id) === "succeeded") && outcomeOf(bad.id) === "rolled-back",
    ],
  ];
}

/** Joins a few machines through the HTTP API, one of which fails, and says whether all went as it should. */
export async function runTour(screen: Screen, sandbox: Sandbox, speed: number, signal: AbortSignal): Promise<boolean> {
  const { simulator } = sandbox.simulation;
  const client = new MusterClient({ url: sandbox.url, token: simulator.token });
  const good = simulator.addInstances({ cluster: CLUSTER, count: 4 });
  const [bad = ""] = simulator.addInstances({ cluster: CLUSTER, behaviour: "init-fails" });
  const request: RequestInput = {
    kind: "join",
    clusterId: CLUSTER,
    nodePoolId: POOL,
    instanceIds: [...good, bad],
    confirmDiskWipe: true,
    kubernetesConfig: { labels: { team: "ml" }, taints: ["gpu=a10:NoSchedule"] },
  };
  screen.print([
    styled("bold", "Five machines join a node pool. One of them will fail to initialise."),
    styled("dim", `The real API and workflow, on a simulated cloud at ${speed} times the speed.`),
    "",
    styled("command", `$ muster join ${CLUSTER}/${POOL} ID... --label team=ml --taint gpu=a10:NoSchedule`),
    "",
  ]);

  const plan = await client.plan(request);
  screen.printWrapped(planLines(plan));
  const operation = await watch(
    client,
    await client.submit({ ...request, planDigest: plan.planDigest }),
    screen,
    signal,
  );
  if (signal.aborted) return false;

  const machines = good.map((id) => simulator.instance(id));
  const checks = findings(machines, simulator.instance(bad), operation);
  screen.print([
    "",
    ...verdictLines(operation).slice(0, 1),
    "",
    styled("bold", "Checked against the simulator's own state:"),
    ...checks.map(([claim, holds]) => [holds ? styled("green", "  ✓ ") : styled("red", "  ✗ Not so: "), claim]),
    "",
    ["Try it yourself with: ", styled("command", "muster serve --demo")],
  ]);
  return checks.every(([, holds]) => holds);
}
