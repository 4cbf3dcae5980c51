import { groupBy, inParallel } from "../../core/batches.ts";
import { AccessDenied, Busy, type Failure, sentence, Unavailable } from "../../core/errors.ts";
import type { Member } from "../../core/ports/inventory.ts";
import type { HostAccess, HostVerdict, JoinCandidate, Preflight } from "../../core/ports/provider.ts";
import {
  checkIsNode,
  checkName,
  checkSoftware,
  checkSpare,
  checkTools,
  judgeRemoval,
  nodeNameOf,
  RENAME,
} from "./checks.ts";
import type { KubeadmContext } from "./context.ts";
import { readControlPlane, readDiscovery } from "./control-plane.ts";
import { UntrustedHost } from "./host-keys.ts";
import { isControlPlane, nodeIdOf, nodeNamed, readHosts } from "./inventory.ts";
import { type Facts, onHosts, type Remote, requireFewHosts } from "./remote.ts";
import { MAX_HOSTS } from "./traits.ts";

type Look =
  | { address: string; facts: Facts; at: number }
  | { address: string; facts?: undefined; verdict: HostVerdict & { refusal: Failure } };

const MAX_ATTEMPTS = 5;
const RETRY_WITHIN_SECONDS = 4;

export const USE_UNREACHABLE = "To remove the node without resetting its host, add unreachable (--unreachable).";

/** What went wrong with a host, if the error is about that host alone. */
export function hostFailure(error: unknown): Failure | undefined {
  if (error instanceof UntrustedHost) return error.failure;
  if (error instanceof AccessDenied) return { code: "access-denied", message: error.message };
  if (!(error instanceof Busy || error instanceof Unavailable)) return undefined;
  return {
    code: "host-unreachable",
    message: `${sentence(error.message)} Check that the host is up, and that Muster can reach its sshd.`,
  };
}

function keysOf({ hostKeys = {} }: HostAccess): string {
  return JSON.stringify(hostKeys);
}

/** Refuses each host that shares something with another of the same request. */
function duplicates(
  looks: Look[],
  shared: (facts: Facts) => string,
  refuse: (addresses: string, value: string) => Failure,
): [string, Failure][] {
  const seen = looks.flatMap(({ address, facts }) => (facts ? [{ address, value: shared(facts) }] : []));
  return [...groupBy(seen, ({ value }) => value)]
    .filter(([value, group]) => value !== "" && group.length > 1)
    .flatMap(([value, group]) => {
      const refusal = refuse(
        group
          .map(({ address }) => address)
          .slice(0, 5)
          .join(" and "),
        value,
      );
      return group.map(({ address }): [string, Failure] => [address, refusal]);
    });
}

/** Logs in to each host, and changes nothing. */
export class KubeadmPreflight implements Preflight {
  constructor(
    private readonly context: KubeadmContext,
    private readonly remote: Remote,
  ) {}

  /** A lost connection is no reason to refuse a host. One that has used up its time-out is not waited for twice. */
  private async inspect(address: string, hostKeys: HostAccess["hostKeys"]): Promise<Facts> {
    const { clock } = this.context;
    const startedAt = clock.now();
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.remote.inspect(address, hostKeys);
      } catch (error) {
        const isTransient = error instanceof Busy || error instanceof Unavailable;
        if (!isTransient || attempt === MAX_ATTEMPTS || clock.secondsSince(startedAt) > RETRY_WITHIN_SECONDS)
          throw error;
      }
    }
  }

  private lookAt(addresses: string[], { hostKeys }: HostAccess): Promise<Look[]> {
    requireFewHosts(addresses.length);
    return onHosts(addresses, async (address): Promise<Look> => {
      if (address !== address.toLowerCase()) {
        return {
          address,
          verdict: { refusal: { code: "host-invalid", message: `Write the host as ${address.toLowerCase()}.` } },
        };
      }
      try {
        return { address, facts: await this.inspect(address, hostKeys), at: this.context.clock.now() };
      } catch (error) {
        const refusal = hostFailure(error);
        if (!refusal) throw error;
        return {
          address,
          verdict: { refusal, hostKey: error instanceof UntrustedHost ? error.unknownKey : undefined },
        };
      }
    });
  }

  /** Logs in only to those that were not found fit a moment ago, with the same keys. */
  private async lookAtNewcomers(addresses: string[], access: HostAccess): Promise<Look[]> {
    requireFewHosts(addresses.length);
    const recent = new Map(
      addresses.flatMap((address): [string, Look][] => {
        const look = this.remote.fitHosts.get(address);
        return look?.hostKeys === keysOf(access) ? [[address, { address, facts: look.facts, at: look.at }]] : [];
      }),
    );
    const others = await this.lookAt(
      addresses.filter((address) => !recent.has(address)),
      access,
    );
    const looks = new Map([...recent, ...others.map((look) => [look.address, look] as const)]);
    return addresses.flatMap((address) => looks.get(address) ?? []);
  }

  checkSecret(name: string): Promise<void> {
    return this.remote.checkSecret(name);
  }

  async login(addresses: string[]): Promise<Map<string, HostVerdict>> {
    const looks = await this.lookAt(addresses, {});
    return new Map(looks.map((look) => [look.address, look.facts ? { name: nodeNameOf(look.facts) } : look.verdict]));
  }

  async attach(
    { settings }: JoinCandidate,
    addresses: string[],
    leaving: Member[] = [],
  ): Promise<Map<string, HostVerdict>> {
    const { context } = this;
    const { fitHosts } = this.remote;
    const [controlPlane, nodes, looks] = await Promise.all([
      readControlPlane(context),
      context.kubernetes.listNodes(),
      leaving.length > 0 ? this.lookAt(addresses, settings) : this.lookAtNewcomers(addresses, settings),
    ]);
    const named = new Map(nodes.map((node) => [node.name, node]));
    const leavingIds = new Map(leaving.map(({ instanceId, nodeId }) => [instanceId, nodeId]));
    const clashes = new Map([
      ...duplicates(looks, nodeNameOf, (hosts, name) => ({
        code: "node-name-taken",
        message: `${hosts} would each be the Node ${name}. ${RENAME}`,
      })),
      ...duplicates(
        looks,
        ({ bootId }) => bootId,
        (hosts) => ({ code: "host-listed-twice", message: `${hosts} are one host. Name it once.` }),
      ),
    ]);

    const judge = (address: string, facts: Facts, at: number): HostVerdict => {
      const name = nodeNameOf(facts);
      const namesake = named.get(name);
      const isOwnNode = namesake !== undefined && nodeIdOf(namesake) === leavingIds.get(address);
      const refusal =
        (leavingIds.has(address) ? undefined : checkSpare(facts, controlPlane, context.cluster.name)) ??
        clashes.get(address) ??
        checkName(facts, isOwnNode ? undefined : namesake) ??
        checkTools(facts) ??
        // The script may install all this, so it is checked once that has run.
        (settings.initializeScript === undefined ? checkSoftware(facts, controlPlane) : undefined);
      if (refusal || leavingIds.has(address)) fitHosts.forget(address);
      else fitHosts.add(address, { facts, at, hostKeys: keysOf(settings) });
      return { name, refusal };
    };
    return new Map(
      looks.map((look) => [look.address, look.facts ? judge(look.address, look.facts, look.at) : look.verdict]),
    );
  }

  async detach(members: Member[], access: HostAccess): Promise<Map<string, HostVerdict>> {
    const { context } = this;
    const addresses = members.map(({ instanceId }) => instanceId);
    const hosts = new Map((await readHosts(context, addresses)).map((host) => [host.address, host]));
    const [discovery, nodes, looks] = await Promise.all([
      readDiscovery(context),
      context.kubernetes.listNodes(),
      this.lookAt(addresses, access),
    ]);
    const named = new Map(nodes.map((node) => [node.name, node]));

    const withoutReset = ({ refusal, hostKey }: HostVerdict & { refusal: Failure }): HostVerdict =>
      access.unreachable
        ? { description: "Its host is not reset, and may register again." }
        : { hostKey, refusal: hostKey ? refusal : { ...refusal, message: `${refusal.message} ${USE_UNREACHABLE}` } };

    const judge = (look: Look, { nodeId, nodeName }: Member): HostVerdict => {
      if (!look.facts) return withoutReset(look.verdict);
      const host = hosts.get(look.address);
      const removal = judgeRemoval(look.facts, discovery, {
        nodeId,
        nodeName,
        namesake: named.get(nodeName ?? ""),
        provedMachineId: host?.leave?.machineId,
      });
      const isUndo = host?.join?.isComplete === false;
      // An unfinished join may have landed on a Node of the same name that was not its own.
      if (removal.is === "off-limits" && !(isUndo && removal.refusal.code === "host-not-node"))
        return { refusal: removal.refusal };
      // What an unfinished join wrote is known on the host, and needs no Node to prove it.
      if (isUndo) return { description: "What its join wrote on the host is cleared." };
      if (removal.is === "unproved") return withoutReset(removal);
      return {
        description: removal.is === "proved" ? "Its host gets a kubeadm reset." : "Its host has been reset already.",
      };
    };
    return new Map(
      members.flatMap((member, index) => (looks[index] ? [[member.instanceId, judge(looks[index], member)]] : [])),
    );
  }

  async maintain(members: Member[], access: HostAccess): Promise<Map<string, HostVerdict>> {
    const { context } = this;
    const names = new Map(members.slice(0, MAX_HOSTS).map(({ instanceId, nodeName }) => [instanceId, nodeName]));
    const [discovery, looks] = await Promise.all([readDiscovery(context), this.lookAt([...names.keys()], access)]);
    const verdicts = await inParallel(looks, async (look): Promise<[string, HostVerdict]> => {
      if (!look.facts) return [look.address, look.verdict];
      return [
        look.address,
        { refusal: checkIsNode(look.facts, discovery, await nodeNamed(context, names.get(look.address))) },
      ];
    });
    return new Map(verdicts);
  }

  async offLimits(references: string[]): Promise<string[]> {
    const controlPlane = (await this.context.kubernetes.listNodes()).filter(isControlPlane);
    const names = new Set(controlPlane.flatMap(({ name, internalIps }) => [name, ...internalIps]));
    return references.filter((reference) => names.has(reference));
  }
}
