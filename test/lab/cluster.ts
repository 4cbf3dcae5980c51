// The lab's cluster and hosts, for a program that runs inside it.
import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import type { KubernetesNode } from "../../simulator/kubernetes/objects.ts";
import { isInLab } from "./launch.ts";

// Outside the lab, its addresses and the kubeconfig in the environment could be someone's real ones.
if (!isInLab) throw new Error(`This runs only inside the lab, which did not start. ${process.env.LAB_FAILURE ?? ""}`);

export const JUMP_HOST = "10.77.0.254";
/** Of the key in `id-locked`. */
export const PASSPHRASE = "lab-key-passphrase";
/** Of the user `ops`. */
export const SUDO_PASSWORD = "lab sudo 'password' $(1)";

export function labPath(name: string) {
  return `${process.env.LAB}/${name}`;
}

/** Such as `id`, `id-locked` or `known_hosts`. */
export function labFile(name: string) {
  return readFileSync(labPath(name), "utf8");
}

/** Returns standard output, trimmed. Throws unless the program succeeds. */
export async function run(program: string, args: string[], input = "") {
  const running = promisify(execFile)(program, args, { maxBuffer: 64 * 1024 * 1024 });
  running.child.stdin.on("error", () => {}).end(input);
  return (await running).stdout.trim();
}

export function kubectl(...args: string[]) {
  return run("kubectl", args);
}

export async function list(...args: string[]) {
  return JSON.parse(await kubectl("get", ...args, "--output=json")).items;
}

export function apply(...items: object[]) {
  return run("kubectl", ["apply", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
}

/** Hears every version of these objects, until what it returns is called. A watch that breaks off ends the program. */
export function watch(what: string[], deliver: (object, isGone: boolean) => void) {
  const output = ["--output-watch-events", '--output=jsonpath={@}{"\\n"}'];
  const watcher = spawn("kubectl", ["get", ...what, "--watch", ...output]);
  createInterface(watcher.stdout).on("line", (line) => {
    const { type, object } = JSON.parse(line);
    deliver(object, type === "DELETED");
  });
  watcher.once("exit", () => {
    if (!watcher.killed) throw new Error(`The watch of ${what.join(" ")} has broken off`);
  });
  return () => void watcher.kill();
}

export function watchNodes(deliver: (node: KubernetesNode) => void) {
  return watch(["nodes"], deliver);
}

/** Hears how many of these pods serve, at every change, until what it returns is called. */
export function watchReadyPods(selector: string, deliver: (count: number) => void) {
  const serving = new Set<string>();
  return watch(["pods", `--selector=${selector}`], ({ metadata, status }, isGone) => {
    serving[isReady(status) && !metadata.deletionTimestamp && !isGone ? "add" : "delete"](metadata.uid);
    deliver(serving.size);
  });
}

/** By the status of a Node or a pod. */
export function isReady({ conditions = [] }: KubernetesNode["status"]) {
  return conditions.some(({ type, status }) => type === "Ready" && status === "True");
}

/** Whether the scheduler would give the Node a pod that tolerates only these taints. */
export function isSchedulable({ spec, status }: KubernetesNode, tolerated: string[] = []) {
  return isReady(status) && !spec.unschedulable && (spec.taints ?? []).every(({ key }) => tolerated.includes(key));
}

/** The same, but for the taints that Kubernetes itself lifts up to five seconds after a Node turns Ready or is uncordoned. */
export function isOpen(node: KubernetesNode, tolerated: string[] = []) {
  return isSchedulable(node, [...tolerated, "node.kubernetes.io/not-ready", "node.kubernetes.io/unschedulable"]);
}

export async function until(isDone: () => unknown, seconds = 90) {
  const deadline = Date.now() + seconds * 1000;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error(`Still waiting after ${seconds} s for: ${isDone}`);
    await setTimeout(300);
  }
}

export function bootstrapTokens() {
  return list("secrets", "--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token");
}

/** A Deployment of the lab's one image, whose pods have the label `app=NAME`. */
export function deployment(name: string, replicas: number, podSpec: object = {}) {
  const containers = [{ name, image: "lab.test/sleep:1", imagePullPolicy: "Never" }];
  const spec = { hostNetwork: true, terminationGracePeriodSeconds: 1, containers, ...podSpec };
  const labels = { app: name };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** Starts a Deployment that is spread over the nodes and may lose one pod at a time, and waits until it is ready. */
export async function deployWithBudget(name: string, replicas: number) {
  const selector = { matchLabels: { app: name } };
  const spread = {
    maxSkew: 1,
    topologyKey: "kubernetes.io/hostname",
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: selector,
  };
  await apply(deployment(name, replicas, { topologySpreadConstraints: [spread] }), {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name },
    spec: { minAvailable: replicas - 1, selector },
  });
  await kubectl("rollout", "status", `deployment/${name}`, "--timeout=90s");
}

/** `n1`, `n2` and so on. sshd listens on the ports 22 and 2222, for the users `root`, `deploy` and `ops`. */
export class Host {
  readonly name: string;
  readonly address: string;
  /** Reached only through the jump host. */
  readonly privateAddress: string;

  constructor(number: number) {
    this.name = `n${number}`;
    this.address = `10.77.0.${number + 1}`;
    this.privateAddress = `10.78.0.${number + 1}`;
  }

  /** Runs a script as root, without SSH, so it also works while the host is cut off. */
  run(script: string, input?: string) {
    return run("lab", ["on", this.name, "sh", "-ec", script], input);
  }

  async has(path: string) {
    return (await this.run(`[ ! -e '${path}' ] || echo yes`)) === "yes";
  }

  /** How many times `kubeadm join` or `kubeadm reset` has run here. */
  async kubeadmRuns(command: "join" | "reset") {
    return Number(await this.run(`cat /var/log/kubeadm-calls.log | grep -c '^${command}' || true`));
  }

  async sshLogins() {
    return Number(await this.run("grep -c '^Accepted' /var/log/sshd.log || true"));
  }

  /** As in known_hosts, without the name. */
  publicKey(type: "ed25519" | "ecdsa" | "rsa" = "ed25519") {
    return labFile(`hosts/${this.name}/keys/ssh_host_${type}_key.pub`).split(" ").slice(0, 2).join(" ");
  }

  setNetwork(state: "up" | "down") {
    return run("ip", ["link", "set", this.name, state]);
  }

  /** Makes the next join fail after kubeadm has written `ca.crt`: a folder is where the kubelet's config goes. */
  breakJoin() {
    return this.run("mkdir -p /var/lib/kubelet/config.yaml");
  }

  fixJoin() {
    return this.run("rm -rf /var/lib/kubelet/config.yaml");
  }

  /** A join then stops just before kubeadm does anything, until `resumeJoin`. */
  pauseJoin() {
    return this.run("touch /run/pause-join");
  }

  resumeJoin() {
    return this.run("rm /run/pause-join");
  }

  /** The files that make it a member of a cluster. A spare host has none. */
  async membershipFiles() {
    return (await this.run("find /etc/kubernetes -type f")).split("\n").filter(Boolean);
  }

  async node() {
    return (await list("nodes", `--field-selector=metadata.name=${this.name}`))[0];
  }
}

export function firstHosts(count: number) {
  return Array.from({ length: count }, (_, index) => new Host(index + 1));
}

/** Replaces these hosts with new ones, and empties the cluster of Nodes, workloads and bootstrap tokens. */
export async function resetLab(hosts: Host[]) {
  await run("lab", ["reset", ...hosts.map(({ name }) => name)]);
  const now = ["--wait=false", "--force", "--grace-period=0"];
  await Promise.all([
    kubectl("delete", "nodes,deployments,daemonsets,replicasets,pdb,pods,pvc,pv", "--all", ...now),
    kubectl("delete", "secrets", "--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token"),
  ]);
}
