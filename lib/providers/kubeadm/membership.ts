import { inParallel } from "../../core/batches.ts";
import { messageOf, Unavailable } from "../../core/errors.ts";
import { digest } from "../../core/hash.ts";
import type { Receipt } from "../../core/ports/inventory.ts";
import type { AdvanceOrder, AttachOrder, DetachOrder, Membership, Verdict } from "../../core/ports/provider.ts";
import { Arrival, operationOf } from "./arrival.ts";
import type { KubeadmContext } from "./context.ts";
import { readControlPlane } from "./control-plane.ts";
import { Departure } from "./departure.ts";
import { readHosts } from "./inventory.ts";
import { KubeadmPreflight } from "./preflight.ts";
import { Progress } from "./progress.ts";
import { type Host, type HostRecord, hostRecords, isArriving } from "./records.ts";
import { onHosts, Remote } from "./remote.ts";

function isJoinOf(operationId: string, { join }: Host): boolean {
  return join !== undefined && operationOf(join) === operationId;
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => {
    result ??= read();
    return result;
  };
}

/** An attach or a detach only records the order, as a cloud's API does. `advance` then carries it out on the hosts. */
export class KubeadmMembership implements Membership {
  readonly preflight: KubeadmPreflight;
  private readonly remote: Remote;

  constructor(private readonly context: KubeadmContext) {
    this.remote = new Remote(context);
    this.preflight = new KubeadmPreflight(context, this.remote);
  }

  checkPool(): Verdict {
    return { warnings: [] };
  }

  checkMachine(): Verdict {
    return { warnings: [] };
  }

  async attach({ pool, instanceIds, token, settings }: AttachOrder): Promise<Receipt> {
    await this.remote.pin(instanceIds, settings.hostKeys);
    const { kubernetesConfig, timeoutMinutes, initializeScript } = settings;
    const join = { token, taints: kubernetesConfig.taints, timeoutSeconds: timeoutMinutes * 60 };
    return this.record(instanceIds, (address, earlier) => {
      // The call is a repeat, or other work is under way. Any other record is of a membership that has ended.
      if (earlier && (earlier.join?.token === token || !["joined", "abandoned"].includes(earlier.state)))
        return undefined;
      return {
        poolId: pool.id,
        nodeId: digest([token, address]).slice(0, 20),
        state: initializeScript === undefined ? "joining" : "initializing",
        join: { ...join, isTouched: false, tokenIds: [], isComplete: false },
      };
    });
  }

  async detach({ members, operationId, hostKeys, unreachable = false }: DetachOrder): Promise<Receipt> {
    const byAddress = new Map(members.map((member) => [member.instanceId, member]));
    await this.remote.pin([...byAddress.keys()], hostKeys);
    const step = `${operationId}-leave-${digest(this.context.newId()).slice(0, 8)}`;
    return this.record([...byAddress.keys()], (address, earlier) => {
      const member = byAddress.get(address);
      if (!member || (earlier?.state === "leaving" && !unreachable)) return undefined;
      const { poolId, nodeId, nodeName } = member;
      const same = earlier?.nodeId === nodeId ? earlier : undefined;
      const leave = {
        step,
        ...(same?.state === "leaving" && same.leave),
        machineId: same?.leave?.machineId,
        mayAbandon: unreachable,
      };
      return { poolId, nodeId, nodeName: same?.nodeName ?? nodeName, state: "leaving", join: same?.join, leave };
    });
  }

  async advance({ operationId, instanceIds, mayStart, confirm, script }: AdvanceOrder): Promise<void> {
    const { context, remote } = this;
    const round = { controlPlane: once(() => readControlPlane(context)), script: once(script) };
    await onHosts(await readHosts(context, instanceIds), async (host) => {
      const progress = new Progress(context, host);
      // Another operation's work is either what an earlier one left, or a later one's, which a late handler finds.
      const isOwn = host.leave ? host.leave.step.startsWith(operationId) : isJoinOf(operationId, host);
      if (!isOwn) await confirm(host.address);
      const isWanted = isOwn && mayStart.has(host.address);
      if (isArriving(host)) await new Arrival(context, remote, progress, round).advance(isWanted);
      else if (host.state === "leaving" && host.leave)
        await new Departure(context, remote, progress, host.leave).advance();
      else await progress.deleteTokens();
    });
  }

  async revoke(operationId: string, instanceIds: string[]): Promise<void> {
    const hosts = await readHosts(this.context, instanceIds);
    const own = hosts.filter((host) => isJoinOf(operationId, host));
    await inParallel(own, (host) => new Progress(this.context, host).deleteTokens());
  }

  /** The records are read consistently, so they show all that is under way. */
  async hasWorkInFlight(): Promise<boolean> {
    return false;
  }

  private async record(
    addresses: string[],
    order: (
      address: string,
      earlier: Host | undefined,
    ) => Omit<HostRecord, "clusterId" | "address" | "since"> | undefined,
  ): Promise<Receipt> {
    const { store, cluster, clock } = this.context;
    try {
      await inParallel(addresses, async (address) => {
        const earlier = await store.get(hostRecords, { partition: cluster.id, sort: address });
        const ordered = order(address, earlier);
        if (!ordered) return;
        const host = { clusterId: cluster.id, address, since: clock.now(), ...ordered };
        const written = await (earlier
          ? store.replace(hostRecords, { ...host, revision: earlier.revision })
          : store.create(hostRecords, host));
        if (!written) throw new Error(`Another handler has recorded ${address}`);
      });
    } catch (error) {
      // Whatever the error says of one write, the others may have landed.
      throw new Unavailable(messageOf(error));
    }
    return {};
  }
}
