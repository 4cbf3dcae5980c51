import type { PoolLock } from "../../lib/core/records/machines.ts";
import type { OperationRecord } from "../../lib/core/records/operation.ts";
import type { TargetRecord } from "../../lib/core/records/target.ts";
import type { Simulator } from "../../simulator/index.ts";
import type { KubernetesNode } from "../../simulator/kubernetes/objects.ts";
import type { Machine, Phase } from "../../simulator/model/types.ts";
import { type Call, isRemote } from "./calls.ts";
import type { Invocation } from "./fleet.ts";
import type { Story } from "./story.ts";

const ORDERS = ["reimage", "reboot", "script"] as const;
type Order = (typeof ORDERS)[number];

/** A machine at one moment, by the simulator's own account. */
export interface Sight {
  exists: boolean;
  /** The cluster that it is in, or was in last. */
  clusterId?: string;
  member?: { id: string; pool: string; poolId: string; isInDefaultPool: boolean; phase: Phase };
  node?: KubernetesNode;
  /** Pods that a drain would have to move. */
  pods: string[];
  imageId?: string;
  /** It has the tag that the config asks of a machine that is to join. */
  isEligible?: boolean;
  /** How many of each it has been sent. */
  orders?: Record<Order, number>;
}

interface Entry {
  /** Its place among all acts and reports. */
  order: number;
  machineId: string;
}

/** A change that one of Muster's calls made to a machine. The tick's have no operation. */
export interface Act extends Entry {
  what: "attach" | "detach" | "buy" | "patch" | "delete-node" | "evict" | "delete-pod" | Order;
  operationId: string | undefined;
  isSuperseded: boolean;
  before: Sight;
  after: Sight;
  /** Every machine, just before. */
  world: Map<string, Sight>;
}

/** What Muster said of a target, beside how the machine really stood as it said so. */
export interface Report extends Entry, Pick<TargetRecord, "operationId" | "outcome" | "error" | "leftovers"> {
  sight: Sight;
}

const NOTHING: Sight = { exists: false, pods: [] };

/** A host reboots a moment after it is told to, and also when nobody has told it. */
function ordersOf({ hosts }: Simulator, { id, reboots, diskWipes }: Machine): Sight["orders"] {
  const steps = hosts.find(id)?.steps;
  const begun = (order: Order) => [...(steps?.values() ?? [])].filter(({ task }) => task === order).length;
  return { reimage: diskWipes, reboot: steps ? begun("reboot") : reboots, script: begun("script") };
}

function sightOf(simulator: Simulator, machine: Machine): Sight {
  const { exists, member, cluster } = machine;
  const name = member?.nodeName ?? cluster.conventions.nodeName(machine);
  const workloads = [...cluster.kubernetes.pods.on(name)];
  return {
    exists,
    clusterId: cluster.id,
    imageId: machine.imageId,
    isEligible: machine.tags.muster === "eligible",
    orders: ordersOf(simulator, machine),
    member: member && {
      id: member.id,
      pool: member.pool.name,
      poolId: member.pool.id,
      isInDefaultPool: member.pool.isDefault,
      phase: member.status.phase,
    },
    node: cluster.kubernetes.nodes.peek(name),
    pods: workloads
      .filter(({ spec, pod }) => spec.owner !== "DaemonSet" && !pod.metadata.deletionTimestamp)
      .map(({ key }) => key),
  };
}

function changeBetween(before: Sight, after: Sight, { to, request }: Call): Act["what"] | undefined {
  if (after.member && after.member.id !== before.member?.id) return before.exists ? "attach" : "buy";
  if (before.member && before.member.phase !== "deleting" && (after.member?.phase ?? "deleting") === "deleting")
    return "detach";
  const isSent = (order: Order) => (after.orders?.[order] ?? 0) > (before.orders?.[order] ?? 0);
  if (to !== "kubernetes") return before.member && after.member && ORDERS.find(isSent);
  if (before.node && !after.node) return "delete-node";
  if (request?.method === "PATCH" && before.node && after.node) {
    const settings = ({ metadata, spec }: KubernetesNode) => JSON.stringify([metadata.labels, spec]);
    return settings(before.node) === settings(after.node) ? undefined : "patch";
  }
  if (before.pods.every((pod) => after.pods.includes(pod))) return undefined;
  return request?.method === "DELETE" ? "delete-pod" : "evict";
}

function describeNode({ metadata, spec }: KubernetesNode) {
  const labels = Object.entries(metadata.labels).filter(([key]) => !/[./]/.test(key));
  const taints = spec.taints?.filter(({ key }) => !key.includes("/")) ?? [];
  const words = [...labels.map((label) => label.join("=")), ...taints.map(({ key, value }) => `${key}=${value}:taint`)];
  return [spec.unschedulable ? "cordoned" : "schedulable", ...words].join(" ");
}

/** Looks at the simulator before and after each of Muster's writes. The checks judge what it saw. */
export class Witness {
  readonly acts: Act[] = [];
  readonly reports: Report[] = [];
  /** What each operation was asked to do, and whose child it is. */
  readonly operations = new Map<string, OperationRecord>();
  /** For each scale, the size of its pool when the operation last wrote while holding it. */
  readonly sizes = new Map<string, number | undefined>();
  /** The same for the autoscaler's minimum, where the pool has one. */
  readonly minimums = new Map<string, number>();
  /** Every machine when each operation was accepted. */
  readonly starts = new Map<string, Pick<Act, "order" | "world">>();
  /** Each move of a target from one phase to another. Its first has no `from`. */
  readonly transitions: { operationId: string; id: string; from?: string; to: string }[] = [];
  private readonly phases = new Map<string, string>();
  private readonly unlocked = new Set<string>();
  private readonly lastOutcomes = new Map<string, string>();

  constructor(
    private readonly simulator: Simulator,
    private readonly story: Story,
  ) {}

  get order() {
    return this.acts.length + this.reports.length;
  }

  see(machineId: string) {
    const machine = this.simulator.model.machines.get(machineId);
    return machine ? sightOf(this.simulator, machine) : NOTHING;
  }

  private seeAll() {
    return new Map([...this.simulator.model.machines].map(([id, machine]) => [id, sightOf(this.simulator, machine)]));
  }

  /** The other clusters that still have a Node for the machine. */
  strayNodesOf(machineId: string) {
    const { machines, clusters } = this.simulator.model;
    const machine = machines.get(machineId);
    const others = [...clusters.values()].filter((each) => each !== machine?.cluster && each.cloud === machine?.cloud);
    return others
      .filter(({ kubernetes, conventions }) => machine && kubernetes.nodes.peek(conventions.nodeName(machine)))
      .map(({ id }) => id);
  }

  /** The simulator acts on a request before `send` returns, so nothing else can come between the two looks. */
  watch<T>({ operationId, isSuperseded, title }: Invocation, call: Call, send: () => Promise<T>) {
    if (!isRemote(call) || !call.isWrite) return send();
    const { machines } = this.simulator.model;
    const world = this.seeAll();
    const reply = send();
    for (const [machineId, machine] of machines) {
      const [before, after] = [world.get(machineId) ?? NOTHING, sightOf(this.simulator, machine)];
      const what = changeBetween(before, after, call);
      if (!what) continue;
      const onBehalfOf = what === "attach" ? this.sharerOf(machineId, operationId) : undefined;
      const act = { machineId, what, operationId: onBehalfOf ?? operationId, isSuperseded, before, after, world };
      this.acts.push({ order: this.order, ...act });
      this.story.tell(
        `${what} ${machineId} by ${title}${what === "patch" && after.node ? `: ${describeNode(after.node)}` : ""}`,
      );
    }
    return reply;
  }

  /** One attach may carry other joins' machines. Each is then judged as the act of the join that recorded the intent. */
  private sharerOf(machineId: string, sender = "") {
    const outcome = this.lastOutcomes.get(`${sender} ${machineId}`);
    // The sender may have named the machine too, and been refused it.
    if (outcome !== undefined && outcome !== "refused") return undefined;
    const intends = ({ status, work }: OperationRecord) =>
      status === "running" && work.intent?.instanceIds.includes(machineId);
    return [...this.operations.values()].find(intends)?.id;
  }

  hearOperation(operation: OperationRecord) {
    const { id, status, request, ancestors } = operation;
    if (this.operations.get(id)?.status !== status)
      this.story.tell(`${id} (${[request.kind, ...ancestors].join(" under ")}) is ${status}`);
    if (!this.starts.has(id)) this.starts.set(id, { order: this.order, world: this.seeAll() });
    this.operations.set(id, operation);
    this.measure(id);
  }

  /** An operation frees its pool before it ends. If it dies in between, another may change the pool's size. */
  hearLock({ operationId }: PoolLock, isHeld: boolean) {
    this.measure(operationId);
    if (isHeld) this.unlocked.delete(operationId);
    else this.unlocked.add(operationId);
  }

  private measure(operationId: string) {
    const { request, status } = this.operations.get(operationId) ?? {};
    if (request?.kind !== "scale" || status !== "running" || this.unlocked.has(operationId)) return;
    this.sizes.set(operationId, this.sizeOf(request));
    if (!this.simulator.model.clusters.has(request.clusterId)) return;
    const { autoscaling } = this.simulator.pool(request.clusterId, request.nodePoolId);
    if (autoscaling.enabled) this.minimums.set(operationId, autoscaling.min);
  }

  private sizeOf({ clusterId, nodePoolId }: { clusterId: string; nodePoolId: string }) {
    if (!this.simulator.model.clusters.has(clusterId))
      return this.simulator.state().nodeGroups.find(({ id, name }) => [id, name].includes(nodePoolId))?.size;
    const members = [...this.simulator.pool(clusterId, nodePoolId).members];
    return members.filter(({ leaving, machine }) => !leaving && !this.awaitsReset(machine.id)).length;
  }

  /** A host's detach is Muster's own record, of which the host knows nothing until a cleanup resets it. */
  private awaitsReset(machineId: string) {
    const isStranded = (key: string) =>
      this.phases.get(key) === "detaching" && this.lastOutcomes.get(key) === "needs-attention";
    return (
      this.simulator.hosts.find(machineId) && [...this.operations.keys()].some((id) => isStranded(`${id} ${machineId}`))
    );
  }

  hasTarget(operationId: string, machineId: string) {
    return this.lastOutcomes.has(`${operationId} ${machineId}`);
  }

  hearTarget({ operationId, id, outcome, phase, error, leftovers }: TargetRecord) {
    this.measure(operationId);
    const key = `${operationId} ${id}`;
    const from = this.phases.get(key);
    if (phase && phase !== from) {
      this.transitions.push({ operationId, id, from, to: phase });
      this.phases.set(key, phase);
    }
    const last = this.lastOutcomes.get(key);
    const state = outcome === "pending" ? `${outcome}, ${phase}` : outcome;
    if (last === state) return;
    this.lastOutcomes.set(key, state);
    const reason = leftovers?.[0] ?? error;
    this.story.tell(`${key} is ${state}${reason ? ` (${reason.code}: ${reason.message})` : ""}`);
    if (outcome === "pending" && (last ?? outcome).startsWith(outcome)) return;
    this.reports.push({
      order: this.order,
      machineId: id,
      operationId,
      outcome,
      error,
      leftovers,
      sight: this.see(id),
    });
  }
}
