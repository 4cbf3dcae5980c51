import { timestamp } from "../http.ts";
import { InvalidInput } from "../input.ts";
import type { ControlPlane } from "./control-plane.ts";
import { hasLabels, isReady, type KubernetesNode, type Pod, tolerates } from "./objects.ts";
import { newPod } from "./pod-object.ts";
import type { PodSpec } from "./specs.ts";

const PODS_A_NODE = 110;
const ORPHANS_COLLECTED_AFTER_SECONDS = 52;
const UNSCHEDULED = "";

export interface Landing {
  at: number;
  pod: string;
  namespace: string;
  node: string;
}

export interface Workload {
  /** `namespace/name`. */
  key: string;
  pod: Pod;
  spec: PodSpec;
  ownerName: string;
  startSeconds: number;
}

/** A cluster's pods, with as much of the scheduler, the kubelets and the controllers as a drain can notice. */
export class PodStore {
  readonly byKey = new Map<string, Workload>();
  readonly landings: Landing[] = [];
  readonly #byNode = new Map<string, Set<Workload>>();
  readonly #daemonSets: { name: string; spec: PodSpec }[] = [];
  readonly #plane: ControlPlane;

  constructor(plane: ControlPlane) {
    this.#plane = plane;
    plane.nodes.onWrite((node) => this.#reactTo(node));
  }

  /** The empty name stands for every pod that has no node. */
  on(nodeName: string): Set<Workload> {
    const workloads = this.#byNode.get(nodeName) ?? new Set();
    this.#byNode.set(nodeName, workloads);
    return workloads;
  }

  /** Returns the name of the pod, or of the DaemonSet that runs on every node. */
  add(spec: PodSpec): string {
    const name = spec.name ?? this.#generateName("pod");
    if (this.byKey.has(`${spec.namespace}/${name}`)) throw new InvalidInput(`name: the pod "${name}" already exists`);
    if (spec.node !== undefined && !this.#plane.nodes.peek(spec.node)) {
      throw new InvalidInput(`node: there is no Node "${spec.node}"; give its name in Kubernetes`);
    }
    if (spec.owner === "DaemonSet" && spec.node === undefined) {
      this.#daemonSets.push({ name, spec });
      for (const node of this.#plane.nodes.all()) this.#runDaemons(node);
    } else {
      this.#create({ name, spec, ownerName: name, startSeconds: 0, nodeName: spec.node });
    }
    return name;
  }

  /** Starts a graceful deletion. On a node that is not Ready it never ends. */
  terminate(workload: Workload): void {
    const { pod, spec } = workload;
    if (pod.metadata.deletionTimestamp) return;
    pod.metadata.deletionTimestamp = timestamp(this.#plane.agenda.now);
    pod.metadata.resourceVersion = this.#plane.nextVersion();
    if (spec.owner === "ReplicaSet") this.#replace(workload);
    if (!pod.spec.nodeName || pod.status.phase === "Succeeded" || pod.status.phase === "Failed") {
      this.deleteNow(workload);
    } else if (spec.terminationSeconds !== "never") {
      this.#plane.agenda.after(spec.terminationSeconds, () => {
        if (this.#isOnReadyNode(pod)) this.deleteNow(workload);
      });
    }
  }

  /** A deletion with no grace period, which only a finalizer holds up. */
  deleteNow(workload: Workload): void {
    const { key, pod, spec } = workload;
    this.terminate(workload);
    if (this.byKey.get(key) !== workload || pod.metadata.finalizers) return;
    this.byKey.delete(key);
    this.on(pod.spec.nodeName ?? UNSCHEDULED).delete(workload);
    if (spec.owner === "StatefulSet" || spec.owner === "DaemonSet" || spec.owner === "mirror") this.#replace(workload);
  }

  collectLater(nodeName: string): void {
    if (this.on(nodeName).size === 0) return;
    this.#plane.agenda.after(ORPHANS_COLLECTED_AFTER_SECONDS, () => {
      if (this.#plane.nodes.peek(nodeName)) return;
      for (const workload of [...this.on(nodeName)]) this.deleteNow(workload);
    });
  }

  #replace({ pod, spec, ownerName }: Workload): void {
    if (this.#plane.terminatingNamespaces.has(spec.namespace)) return;
    const keepsName = spec.owner === "StatefulSet" || spec.owner === "mirror";
    const staysOnNode = spec.owner === "DaemonSet" || spec.owner === "mirror";
    const nodeName = staysOnNode ? pod.spec.nodeName : undefined;
    const node = this.#plane.nodes.peek(nodeName ?? UNSCHEDULED);
    if (staysOnNode && (!node || isRepelled(spec, node, ["NoExecute"]))) return;
    const name = keepsName ? pod.metadata.name : this.#generateName(ownerName);
    this.#create({ name, spec, ownerName, startSeconds: spec.startSeconds, nodeName });
  }

  #create({ name, nodeName, ...origin }: Omit<Workload, "key" | "pod"> & { name: string; nodeName?: string }): void {
    const { spec, ownerName } = origin;
    const workload = { ...origin, key: `${spec.namespace}/${name}`, pod: newPod(this.#plane, name, ownerName, spec) };
    this.byKey.set(workload.key, workload);
    const target = nodeName ?? this.#emptiestFit(spec);
    if (target === undefined) this.on(UNSCHEDULED).add(workload);
    else this.#bind(workload, target);
  }

  #emptiestFit(spec: PodSpec): string | undefined {
    let best: string | undefined;
    for (const node of this.#plane.nodes.all()) {
      const { name } = node.metadata;
      if (this.#fits(spec, node) && (best === undefined || this.on(name).size < this.on(best).size)) best = name;
      if (best !== undefined && this.on(best).size === 0) break;
    }
    return best;
  }

  #fits(spec: PodSpec, node: KubernetesNode): boolean {
    return (
      isReady(node) &&
      this.on(node.metadata.name).size < PODS_A_NODE &&
      hasLabels(node.metadata.labels, spec.nodeSelector ?? {}) &&
      !isRepelled(spec, node, ["NoSchedule", "NoExecute"])
    );
  }

  #bind(workload: Workload, node: string): void {
    const { pod, spec, startSeconds } = workload;
    const { agenda } = this.#plane;
    this.on(UNSCHEDULED).delete(workload);
    this.on(node).add(workload);
    pod.spec.nodeName = node;
    this.landings.push({ at: agenda.now, pod: pod.metadata.name, namespace: spec.namespace, node });
    const start = (): void => {
      const status = spec.ready && spec.phase === "Running" ? "True" : "False";
      pod.status = { phase: spec.phase, conditions: [{ type: "Ready", status }] };
      pod.metadata.resourceVersion = this.#plane.nextVersion();
    };
    if (startSeconds === 0) start();
    else agenda.after(startSeconds, start);
  }

  #reactTo(node: KubernetesNode): void {
    const { name } = node.metadata;
    for (const workload of [...this.on(name)]) {
      if (workload.spec.owner !== "mirror" && isRepelled(workload.spec, node, ["NoExecute"])) this.terminate(workload);
    }
    this.#runDaemons(node);
    if (!isReady(node)) return;
    for (const workload of this.on(UNSCHEDULED)) {
      if (this.#fits(workload.spec, node)) this.#bind(workload, name);
    }
  }

  #runDaemons(node: KubernetesNode): void {
    const nodeName = node.metadata.name;
    for (const { name, spec } of this.#daemonSets) {
      const isThere = [...this.on(nodeName)].some((workload) => workload.spec === spec);
      if (isThere || !this.#fits(spec, node)) continue;
      this.#create({ name: this.#generateName(name), spec, ownerName: name, startSeconds: 0, nodeName });
    }
  }

  #isOnReadyNode(pod: Pod): boolean {
    const node = this.#plane.nodes.peek(pod.spec.nodeName ?? UNSCHEDULED);
    return node !== undefined && isReady(node);
  }

  #generateName(prefix: string): string {
    return `${prefix}-${this.#plane.random.hex("pod-name").slice(0, 10)}`;
  }
}

/** A cordon works through its taint, which DaemonSet pods tolerate. */
function isRepelled({ owner, tolerations }: PodSpec, node: KubernetesNode, effects: string[]): boolean {
  return (node.spec.taints ?? []).some(
    (taint) =>
      effects.includes(taint.effect) &&
      !tolerates(tolerations, taint) &&
      !(owner === "DaemonSet" && taint.key === "node.kubernetes.io/unschedulable"),
  );
}
