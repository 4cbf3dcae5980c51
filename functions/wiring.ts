import { connectPlatforms } from "../lib/adapters/chat/platforms.ts";
import type { IdTokenVerifier } from "../lib/adapters/id-tokens.ts";
import { KubernetesClient } from "../lib/adapters/kubernetes/kubernetes-client.ts";
import { WebhookListener } from "../lib/adapters/listeners/webhook.ts";
import type { Cluster } from "../lib/core/config/clusters.ts";
import { CheckFailed } from "../lib/core/errors.ts";
import type { Dependencies, Listener } from "../lib/core/ports/dependencies.ts";
import type { Kubernetes } from "../lib/core/ports/kubernetes.ts";
import type { NodeGroups } from "../lib/core/ports/node-groups.ts";
import type { CloudProvider, Provider } from "../lib/core/ports/provider.ts";
import type { Ssh } from "../lib/core/ports/ssh.ts";
import type { Transport } from "../lib/core/ports/transport.ts";
import { withLongRequestsApart } from "../lib/operations/long-requests.ts";
import { AssumedRole } from "../lib/providers/cloud/assumed-role.ts";
import { type CloudContext, cloudProvider } from "../lib/providers/cloud/cloud.ts";
import { RateLimiter, SkewMeter } from "../lib/providers/cloud/transport.ts";
import { kubeadmProvider } from "../lib/providers/kubeadm/provider.ts";
import { CLOUDS, leastPermissions } from "../lib/providers/registry.ts";
import { channelListeners } from "./chat/channel-listener.ts";

/** What differs between the runtimes. The rest of the dependencies are built from these. */
export interface Parts
  extends Pick<Dependencies, "config" | "clock" | "random" | "newId" | "log" | "store" | "secrets" | "engine"> {
  transport: Transport;
  ssh: Ssh;
  /** Beside those that the config names. */
  listeners?: Listener[];
}

/** A kubeconfig that the operator supplies is read again this often, so that rotating it needs no restart. */
const SUPPLIED_KUBECONFIG_MS = 10 * 60 * 1000;

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

export function wire(given: Parts): Dependencies {
  const parts = { ...given, store: withLongRequestsApart(given.store) };
  const { transport, ssh, listeners = [], ...passedOn } = parts;
  const { config, clock, secrets } = parts;
  const meters = new Map<string, SkewMeter>();
  const rateLimiters = new Map<string, RateLimiter>();
  const roles = new Map<string, AssumedRole>();
  const clouds = new Map<string, CloudProvider>();
  const ownServers = new Map<string, Provider>();
  const apiServers = new Map<string, Kubernetes>();

  function contextOf(name = ""): CloudContext {
    const account = config.accounts[name];
    if (!account) throw new CheckFailed("account-unknown", `The account ${name} is not in Muster's config.`);
    const meter = remember(meters, name, () => new SkewMeter(transport, clock));
    const limiter = remember(rateLimiters, name, () => new RateLimiter(meter.send, clock));
    const context = { ...parts, account, transport: limiter.send };
    const { assumeRole: role } = account;
    return role
      ? { ...context, role: remember(roles, name, () => new AssumedRole(CLOUDS[account.cloud], context, role)) }
      : context;
  }

  function cloud(name = ""): CloudProvider {
    return remember(clouds, name, () => {
      const context = contextOf(name);
      return cloudProvider(CLOUDS[context.account.cloud], context);
    });
  }

  async function loadKubeconfig(cluster: Cluster, refused?: string): Promise<{ text: string; expiresAt: number }> {
    const { kubeconfigSecret } = cluster.kubernetes;
    if (kubeconfigSecret === undefined) return cloud(cluster.account).catalog.getKubeconfig(cluster, refused);
    secrets.refresh(kubeconfigSecret);
    return { text: await secrets.get(kubeconfigSecret), expiresAt: clock.now() + SUPPLIED_KUBECONFIG_MS };
  }

  function kubernetes(cluster: Cluster): Kubernetes {
    const connect = (): Kubernetes =>
      new KubernetesClient({ transport, clock, loadKubeconfig: (refused) => loadKubeconfig(cluster, refused) });
    return remember(apiServers, cluster.id, connect);
  }

  function provider(cluster: Cluster): Provider {
    const { ssh: login } = cluster;
    if (!login) return cloud(cluster.account);
    const context = { ...parts, cluster: { ...cluster, ssh: login }, kubernetes: kubernetes(cluster) };
    return remember(ownServers, cluster.id, () => kubeadmProvider(context));
  }

  function nodeGroups(account?: string): NodeGroups {
    const context = contextOf(account);
    const { NodeGroups } = CLOUDS[context.account.cloud];
    if (!NodeGroups)
      throw new CheckFailed("account-unknown", `The account ${account} is on a cloud without node groups.`);
    return new NodeGroups(context);
  }

  // Loaded on first use, so that no other call pays for jose at start-up.
  let verifier: Promise<IdTokenVerifier> | undefined;
  async function verifyIdToken(token: string): Promise<Record<string, unknown>> {
    const issuers = config.oidc.map(({ issuer }) => issuer);
    verifier ??= import("../lib/adapters/id-tokens.ts").then(
      ({ IdTokenVerifier }) => new IdTokenVerifier(issuers, parts.transport, parts.clock),
    );
    return (await verifier).verify(token);
  }

  const webhooks = config.webhooks.map((webhook) => new WebhookListener(webhook, parts));
  const chat = connectPlatforms(parts);
  const channels = channelListeners({ ...parts, chat });
  return {
    ...passedOn,
    listeners: [...listeners, ...webhooks, ...channels],
    chat,
    verifyIdToken,
    cloud,
    provider,
    kubernetes,
    nodeGroups,
    clockSkew: (account) => meters.get(account)?.seconds,
    leastPermissions: () => leastPermissions(config),
  };
}
