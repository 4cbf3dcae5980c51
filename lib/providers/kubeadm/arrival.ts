import { AccessDenied, CallRejected, Conflict } from "../../core/errors.ts";
import { taintIdentity } from "../../core/labels.ts";
import { holdPatch } from "../../core/node-change.ts";
import type { KubeNode, KubeTaint } from "../../core/ports/kubernetes.ts";
import { checkName, checkSoftware, checkSpare, nodeNameOf, RENAME } from "./checks.ts";
import type { KubeadmContext } from "./context.ts";
import { type ControlPlane, createToken, isSigned, joinConfiguration, newToken } from "./control-plane.ts";
import { nodeIdOf, nodeOf, poolSettings } from "./inventory.ts";
import { HostTrouble, onHost, type Progress } from "./progress.ts";
import { type HostRecord, hostRecords, isArriving, nodeNameClaims } from "./records.ts";
import type { Facts, Remote, Step, StepState } from "./remote.ts";
import { DEFAULT_POOL, HOLD_TAINT, JOIN_LABEL, POOL_LABEL } from "./traits.ts";

/** How long an untouched host may be silent, or its token unsigned, before the join fails. */
const START_WITHIN_SECONDS = 30;

/** kubeadm normally joins within this, also on a busy host. It stays below the time limit of an SSH command. */
const LINGER_SECONDS = 10;
/** The Node of such a join registers, and turns Ready, a moment after kubeadm has ended. */
const NODE_WAITS_SECONDS = [0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.2];

/** The kubelet and the controllers all write to a Node in its first second, so a patch then often loses. */
const PATCH_ATTEMPTS = 4;

const UNSIGNED =
  "The cluster did not sign cluster-info for the host's token, so the host was left untouched. Check that kube-controller-manager is running, with its bootstrapsigner controller on.";

type Join = NonNullable<HostRecord["join"]>;

export function joinSteps({ token }: Join): Record<"initializing" | "joining", string> {
  return { initializing: `${token}-initialize`, joining: `${token}-join` };
}

/** A join's token is its operation's id, and then a digest of its batch. */
export function operationOf({ token }: Join): string {
  return token.slice(0, token.lastIndexOf("-"));
}

/** What the hosts of one round share. Each is read at most once. */
export interface Round {
  controlPlane(): Promise<ControlPlane>;
  script(): Promise<string | undefined>;
}

/** Takes one host as far into the cluster as it can go now: its script, then kubeadm, then its pool's settings. */
export class Arrival {
  constructor(
    private readonly context: KubeadmContext,
    private readonly remote: Remote,
    private readonly progress: Progress,
    private readonly round: Round,
  ) {}

  private get join(): Join {
    const { join, address } = this.progress.host;
    if (!join) throw new Error(`${address} is joining without an order`);
    return join;
  }

  /** Without `mayStart` it only follows what is running. */
  async advance(mayStart: boolean): Promise<void> {
    try {
      if (this.progress.host.state === "initializing") await this.initialize(mayStart);
      if (this.progress.host.state === "joining") await this.runKubeadm(mayStart);
    } catch (error) {
      if (error instanceof AccessDenied || error instanceof CallRejected) return this.fail(error.message);
      if (!(error instanceof HostTrouble)) throw error;
      if (!error.isTransient) return this.fail(error.message);
      // A step may be running behind the silence, so only the operation's deadline ends the wait for a touched host.
      const seconds = await this.progress.noteSilence(error);
      if (!this.join.isTouched && seconds >= START_WITHIN_SECONDS) await this.fail(error.message);
    }
  }

  private async fail(reason: string): Promise<void> {
    await this.progress.enter("failed", { reason });
    await this.progress.deleteTokens();
  }

  private async read(step: string): Promise<StepState> {
    if (!this.join.isTouched) return { state: "absent" };
    const state = await onHost(this.remote.read(this.progress.host.address, step));
    await this.progress.note({ silentSince: undefined, reason: undefined });
    return state;
  }

  private async start(step: Step): Promise<StepState> {
    const { isTouched } = this.join;
    await this.progress.note({ join: { ...this.join, isTouched: true } });
    try {
      return await onHost(this.remote.start(this.progress.host.address, step));
    } catch (error) {
      // A host that was sent nothing has nothing to undo.
      if (error instanceof HostTrouble && error.wasUnsent)
        await this.progress.note({ join: { ...this.join, isTouched } });
      throw error;
    }
  }

  /** Looks at the host once more, if the plan's look is long past. */
  private async inspect(): Promise<Facts | undefined> {
    const { address } = this.progress.host;
    const recent = this.join.isTouched ? undefined : this.remote.fitHosts.get(address);
    const facts = recent?.facts ?? (await onHost(this.remote.inspect(address)));
    const refusal = checkSpare(facts, await this.round.controlPlane(), this.context.cluster.name);
    if (!refusal) return facts;
    // A start that went unanswered may have arrived since it was last asked after, and be what the host shows.
    const isOwnWork = (await this.read(joinSteps(this.join).joining)).state !== "absent";
    if (!isOwnWork) await this.fail(refusal.message);
    return undefined;
  }

  private async initialize(mayStart: boolean): Promise<void> {
    const name = joinSteps(this.join).initializing;
    let step = await this.read(name);
    if (step.state === "absent" && mayStart) {
      const facts = await this.inspect();
      if (!facts) return;
      const variables = { machineId: facts.machineId, seconds: String(this.join.timeoutSeconds) };
      const input = Buffer.from((await this.round.script()) ?? "", "base64");
      step = await this.start({ name, task: "initialize", variables, input });
    }
    if (step.state === "failed") await this.fail(step.reason);
    if (step.state === "succeeded") await this.progress.enter("joining");
  }

  private async runKubeadm(mayStart: boolean): Promise<void> {
    const name = joinSteps(this.join).joining;
    let step = await this.read(name);
    const isStarting = step.state === "absent" && mayStart;
    if (isStarting) step = (await this.startKubeadm(name)) ?? step;
    if (step.state === "failed") return this.fail(step.reason);
    if (step.state !== "succeeded") return;

    await this.progress.deleteTokens();
    const { nodeName = "", nodeId } = this.progress.host;
    const node = await this.readNode(nodeName, isStarting ? NODE_WAITS_SECONDS : []);
    if (!node) return;
    if (nodeIdOf(node) !== nodeId)
      return this.fail(`The Node ${nodeName} was not registered by this join, so Muster left it alone.`);
    if (await this.addToPool(node)) await this.progress.enter("joined", { join: { ...this.join, isComplete: true } });
  }

  /** Reads again after each wait, until the Node is Ready. */
  private async readNode(name: string, waits: number[]): Promise<KubeNode | undefined> {
    const { kubernetes, clock } = this.context;
    let node = await kubernetes.getNode(name);
    for (const seconds of waits) {
      if (node?.isReady) break;
      await new Promise<void>((resolve) => clock.after(seconds, resolve));
      node = await kubernetes.getNode(name);
    }
    return node;
  }

  /** Two operations may each hold a host of the same name, and neither has a Node yet for the other to see. */
  private async claimName(nodeName: string): Promise<boolean> {
    const { store } = this.context;
    const { clusterId, address } = this.progress.host;
    await this.progress.note({ nodeName });
    const claim = { clusterId, nodeName, address };
    if (await store.create(nodeNameClaims, claim)) return true;
    const earlier = await store.get(nodeNameClaims, nodeNameClaims.key(claim));
    if (!earlier || earlier.address === address) return earlier !== undefined;
    const rival = await store.get(hostRecords, { partition: clusterId, sort: earlier.address });
    if (rival?.nodeName === nodeName && isArriving(rival)) return false;
    await store.replace(nodeNameClaims, { ...earlier, ...claim });
    return true;
  }

  private async checkFit(facts: Facts, controlPlane: ControlPlane): Promise<string | undefined> {
    const name = nodeNameOf(facts);
    const refusal = checkName(facts, undefined) ?? checkSoftware(facts, controlPlane);
    if (refusal) return refusal.message;
    if (!(await this.claimName(name))) return `Another host is joining as the Node ${name}. ${RENAME}`;
    return checkName(facts, await this.context.kubernetes.getNode(name))?.message;
  }

  private async startKubeadm(name: string): Promise<StepState | undefined> {
    const { context, progress } = this;
    const [facts, controlPlane] = await Promise.all([this.inspect(), this.round.controlPlane()]);
    if (!facts) return undefined;
    const reason = await this.checkFit(facts, controlPlane);
    if (reason !== undefined) return { state: "failed", reason };

    // The secret half is never stored, so each try makes a new token. Its id is recorded first, for the clean-up.
    const token = newToken(context);
    const { address, nodeId, poolId, since } = progress.host;
    await progress.note({ join: { ...this.join, tokenIds: [...this.join.tokenIds, token.id] } });
    await createToken(context, token, address);
    if (!(await isSigned(context, token.id))) {
      await progress.deleteTokens([token.id]);
      return context.clock.secondsSince(since) < START_WITHIN_SECONDS
        ? undefined
        : { state: "failed", reason: UNSIGNED };
    }
    const configuration = joinConfiguration(controlPlane, token, {
      name: nodeNameOf(facts),
      criSocket: facts.runtimes[0] ?? "",
      labels: { [JOIN_LABEL]: nodeId, ...(poolId !== DEFAULT_POOL && { [POOL_LABEL]: poolId }) },
      taints: [HOLD_TAINT, ...this.taints()],
    });
    const input = Buffer.from(JSON.stringify(configuration));
    try {
      const variables = { machineId: facts.machineId, nodeId };
      return await this.start({ name, task: "join", variables, input, lingerSeconds: LINGER_SECONDS });
    } catch (error) {
      if (error instanceof HostTrouble && error.wasUnsent) await progress.deleteTokens([token.id]);
      // Another handler has moved the host on, and may have cleared its tokens before this one existed.
      if (error instanceof Conflict) await progress.deleteTokens([token.id]);
      throw error;
    }
  }

  /** The request's win over the pool's. */
  private taints(): KubeTaint[] {
    const all = [...poolSettings(this.context, this.progress.host.poolId).taints, ...this.join.taints];
    return [...new Map(all.map((taint) => [taintIdentity(taint), taint])).values()];
  }

  /** One patch sets the pool's labels, and swaps the hold taint for the cordon that is the hold on every provider. */
  private async addToPool(node: KubeNode, attempt = 1): Promise<boolean> {
    const taints = node.taints.filter(({ key }) => key !== HOLD_TAINT.key);
    const { labels } = poolSettings(this.context, this.progress.host.poolId);
    const missing = labels.filter(({ key }) => !Object.hasOwn(node.labels, key));
    const isHeld = taints.length < node.taints.length;
    if (!isHeld && missing.length === 0) return true;
    const hold = holdPatch(node, operationOf(this.join));
    try {
      const patch = { labels: Object.fromEntries(missing.map(({ key, value }) => [key, value])) };
      await this.context.kubernetes.patchNode(node, isHeld ? { ...patch, taints, ...hold } : patch);
      return true;
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      const latest = attempt < PATCH_ATTEMPTS ? await nodeOf(this.context, this.progress.host) : undefined;
      return latest !== undefined && this.addToPool(latest, attempt + 1);
    }
  }
}
