import { AccessDenied, CheckFailed, Conflict, sentence } from "../../core/errors.ts";
import type { HostKeys } from "../../core/ports/provider.ts";
import type { HostKey, SshLogin } from "../../core/ports/ssh.ts";
import type { UnknownHostKey } from "../../core/views/plan.ts";
import type { KubeadmContext } from "./context.ts";
import { type KnownHost, knownHostName, parseKnownHosts } from "./known-hosts.ts";
import { pinnedKeys } from "./records.ts";

export interface Hop {
  host: string;
  port: number;
  /** The jump host that leads to it. */
  via?: string;
}

/** The host did not present a key that Muster trusts, so nothing was sent to it. */
export class UntrustedHost extends CheckFailed {
  constructor(
    code: string,
    message: string,
    /** Present if a yes from the user is enough to accept it. */
    readonly unknownKey?: UnknownHostKey,
  ) {
    super(code, message);
  }
}

function pinName({ host, port, via }: Hop): string {
  return `${via ?? ""}/${knownHostName(host, port)}`;
}

/** Which keys a host may present: those in known_hosts, or else the one that a person accepted. */
export class HostTrust {
  private parsed: { text: string; entries: KnownHost[] } | undefined;

  constructor(private readonly context: KubeadmContext) {}

  /** A missing secret is not taken for an empty file, since it may have revoked a key. */
  private async knownHostsText(): Promise<string> {
    const { cluster, secrets } = this.context;
    if (cluster.ssh.knownHostsSecret === undefined) return "";
    return secrets.get(cluster.ssh.knownHostsSecret).catch((error: unknown) => {
      if (!(error instanceof AccessDenied)) throw error;
      throw new AccessDenied(
        `${sentence(error.message)} If you have no known_hosts, take clusters.${cluster.name}.ssh.knownHostsSecret out of the config, and Muster asks about each host.`,
      );
    });
  }

  private async knownKeys({ host, port }: Hop): Promise<{ listed: HostKey[]; revoked: Set<string> }> {
    const text = await this.knownHostsText();
    if (this.parsed?.text !== text) this.parsed = { text, entries: parseKnownHosts(text) };
    const { entries } = this.parsed;
    const listed = entries.filter(({ isRevoked, matches }) => !isRevoked && matches(knownHostName(host, port)));
    return {
      listed: listed.map(({ type, fingerprint }) => ({ type, fingerprint })),
      revoked: new Set(entries.filter(({ isRevoked }) => isRevoked).map(({ fingerprint }) => fingerprint)),
    };
  }

  private async pinOf(hop: Hop): Promise<string | undefined> {
    return (await this.context.store.get(pinnedKeys, { partition: pinName(hop), sort: "-" }))?.fingerprint;
  }

  async trustedKeys(hop: Hop, accepted: HostKeys = {}): Promise<SshLogin["trustedKeys"]> {
    const { listed, revoked } = await this.knownKeys(hop);
    if (listed.length > 0) return listed.filter(({ fingerprint }) => !revoked.has(fingerprint));
    const fingerprint = Object.hasOwn(accepted, hop.host) ? accepted[hop.host] : await this.pinOf(hop);
    return fingerprint === undefined || revoked.has(fingerprint) ? [] : [{ fingerprint }];
  }

  async pin(hop: Hop, accepted: HostKeys = {}): Promise<void> {
    const { store } = this.context;
    const fingerprint = Object.hasOwn(accepted, hop.host) ? accepted[hop.host] : undefined;
    if (fingerprint === undefined || (await this.knownKeys(hop)).listed.length > 0) return;
    const pin = { host: pinName(hop), fingerprint };
    const earlier = await store.get(pinnedKeys, pinnedKeys.key(pin));
    if (earlier?.fingerprint === fingerprint) return;
    const written = await (earlier ? store.replace(pinnedKeys, { ...earlier, ...pin }) : store.create(pinnedKeys, pin));
    if (!written) throw new Conflict(`The key of ${hop.host} was pinned by another operation`);
  }

  /** Whether known_hosts, read afresh, lists this key. Somebody may have just added it. */
  async isListedNow(hop: Hop, key: HostKey): Promise<boolean> {
    const { knownHostsSecret } = this.context.cluster.ssh;
    if (knownHostsSecret !== undefined) this.context.secrets.refresh(knownHostsSecret);
    const { listed, revoked } = await this.knownKeys(hop);
    return !revoked.has(key.fingerprint) && listed.some(({ fingerprint }) => fingerprint === key.fingerprint);
  }

  /** Why the key that a host presented was not accepted, and how to go on. */
  async explain(hop: Hop, { type, fingerprint }: HostKey, accepted: HostKeys = {}): Promise<UntrustedHost> {
    const { host } = hop;
    const { knownHostsSecret } = this.context.cluster.ssh;
    const { listed, revoked } = await this.knownKeys(hop);
    const presents = `${host} presents the ${type} key ${fingerprint}`;
    if (revoked.has(fingerprint)) {
      return new UntrustedHost(
        "host-key-revoked",
        `${presents}, which ${knownHostsSecret} revokes. Give the host a new key.`,
      );
    }
    const accept = `accept it with hostKeys (--host-key ${host}=${fingerprint})`;
    const expected = (listed.length > 0 ? listed : await this.trustedKeys(hop, accepted)).map((key) => key.fingerprint);
    if (expected.length === 0) {
      const message = `${presents}, which Muster has not seen before. Check it on the host, then ${accept}.`;
      return new UntrustedHost("host-key-unknown", message, { host, type, fingerprint });
    }
    const fix = listed.length > 0 ? `correct its line in ${knownHostsSecret}` : accept;
    const message = `${presents}, and Muster expects ${expected.join(" or ")}. Somebody may be posing as it. If you reinstalled it, ${fix}.`;
    return new UntrustedHost("host-key-changed", message);
  }
}
