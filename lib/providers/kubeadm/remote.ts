import { stripVTControlCharacters } from "node:util";
import pMap from "p-map";
import { z } from "zod";
import { AccessDenied, CheckFailed, Unavailable } from "../../core/errors.ts";
import type { HostKeys } from "../../core/ports/provider.ts";
import type { SshKey, SshLogin, SshResponse } from "../../core/ports/ssh.ts";
import type { KubeadmContext } from "./context.ts";
import { FitHosts } from "./fit-hosts.ts";
import { type Hop, HostTrust } from "./host-keys.ts";
import {
  type Action,
  actionScript,
  REFUSAL_PREFIX,
  REPLY_PREFIX,
  type Task,
  taskScript,
  type Variables,
} from "./host-scripts.ts";
import { HOSTS_AT_ONCE, MAX_HOSTS } from "./traits.ts";

const lines = z.string().transform((text) => text.split("\n").filter(Boolean));

/** What the `inspect` action finds. Whatever the host lacks is the empty text. */
const Facts = z.object({
  hostname: z.string(),
  machineId: z.string(),
  bootId: z.string(),
  controlPlaneFiles: lines,
  membershipFiles: lines,
  foreignData: lines,
  ca: z.string(),
  certificate: z.string(),
  missingTools: lines,
  kubeadm: z.string(),
  kubelet: z.string(),
  kubeletUnit: z.string(),
  kubeletPort: z.string(),
  swap: lines,
  ipForward: z.string(),
  cgroups: z.string(),
  runtimes: lines,
});
export type Facts = z.infer<typeof Facts>;

const StepReport = z.object({
  state: z.enum(["absent", "running", "interrupted", "ended"]),
  status: z.string().optional(),
  output: z.string().default(""),
  needsReboot: z.string().optional(),
});
export type StepReport = z.infer<typeof StepReport>;

export type StepState = { state: "absent" | "running" | "succeeded" } | { state: "failed"; reason: string };

export interface Step {
  /** Its folder on the host. */
  name: string;
  task: Task;
  variables: Variables;
  /** May hold a secret. */
  input?: Buffer;
  /** How long the call that starts it stays for its result, which saves a later login if it ends by then. */
  lingerSeconds?: number;
}

interface KeySource {
  keySecret: string;
  passphraseSecret?: string;
  /** Where the config names them. */
  section: string;
}

/** sudo reads the password only if it needs one. This skips to the marker, so that the password never runs. */
const SCRIPT_MARKER = "MUSTER-SCRIPT";
const SUDO_WITH_PASSWORD = `sudo -k -S -p '' sh -c 'while read -r line; do [ "$line" = ${SCRIPT_MARKER} ] && exec sh -s; done'`;

/** sudo prints this at every call on a host that cannot resolve its own name, and then runs the command. */
const SUDO_WARNING = /^sudo: unable to resolve host.*$/gm;
const SUDO_REFUSAL = /sudo|try again|not allowed to execute/;

const BOOTSTRAP_TOKEN = /\b([a-z0-9]{6})\.[a-z0-9]{16}\b/g;

/** A step's output, without tokens, colours or other control characters. */
export function linesOf(output: string): string[] {
  return stripVTControlCharacters(output)
    .replaceAll(BOOTSTRAP_TOKEN, "$1.…")
    .split("\n")
    .map((line) => line.replaceAll(/\p{C}/gu, " ").trim());
}

/** The lines of a step's output that say why it failed. */
function reasonIn(output: string): string {
  const all = linesOf(output);
  const last = all.findLast(Boolean) ?? "It printed nothing.";
  if (last.startsWith(REFUSAL_PREFIX)) return last.slice(REFUSAL_PREFIX.length);
  const errors = all.filter((line) => /^(error\b|\[ERROR )/i.test(line));
  return `kubeadm says: ${errors.join(" ") || last}`;
}

function stateOf({ state, status, output }: StepReport): StepState {
  if (state === "interrupted")
    return { state: "failed", reason: "The step was cut short on the host, as by a restart." };
  if (state !== "ended") return { state };
  return status === "0" ? { state: "succeeded" } : { state: "failed", reason: reasonIn(output) };
}

/** Works on many hosts at once. One failure does not stop the others, and is thrown when all have ended. */
export async function onHosts<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  try {
    return await pMap(items, work, { concurrency: HOSTS_AT_ONCE, stopOnError: false });
  } catch (error) {
    throw error instanceof AggregateError ? error.errors[0] : error;
  }
}

export function requireFewHosts(count: number): void {
  if (count <= MAX_HOSTS) return;
  throw new CheckFailed(
    "limit-exceeded",
    `One request takes at most ${MAX_HOSTS} hosts, and this has ${count}. Split it.`,
  );
}

/** A cluster's hosts, as root over SSH. Methods throw what `Ssh` does, and `UntrustedHost`. */
export class Remote {
  readonly fitHosts: FitHosts<Facts>;
  private readonly trust: HostTrust;

  constructor(private readonly context: KubeadmContext) {
    this.fitHosts = new FitHosts(context.clock);
    this.trust = new HostTrust(context);
  }

  async inspect(address: string, accepted?: HostKeys): Promise<Facts> {
    return this.run(address, "inspect", {}, Facts, accepted);
  }

  /** Safe to repeat: a step that has begun is only read. */
  async start(address: string, step: Step): Promise<StepState> {
    return stateOf(await this.launch(address, step));
  }

  async read(address: string, step: string): Promise<StepState> {
    return stateOf(await this.report(address, step));
  }

  /** As `start`, with all that the host reports. */
  launch(address: string, { name, task, variables, input, lingerSeconds }: Step): Promise<StepReport> {
    this.fitHosts.forget(address);
    const body = Buffer.from(taskScript(task, variables)).toString("base64");
    const order = { step: name, body, input: input?.toString("base64") ?? "", linger: String(lingerSeconds ?? "") };
    return this.run(address, "start", order, StepReport);
  }

  report(address: string, step: string): Promise<StepReport> {
    return this.run(address, "read", { step }, StepReport);
  }

  /** Remembers the keys that a person has accepted for these hosts, and for the jump host. */
  async pin(addresses: string[], accepted?: HostKeys): Promise<void> {
    const { jump } = this.context.cluster.ssh;
    if (jump) await this.trust.pin(jump, accepted);
    await onHosts(addresses, (address) => this.trust.pin(this.hopTo(address), accepted));
  }

  /** Needs no host, so it also works before the first has joined. */
  async checkSecret(name: string): Promise<void> {
    const { cluster, secrets } = this.context;
    for (const source of [this.keyOf("host"), this.keyOf("jump")]) {
      if (source.keySecret === name) await this.readKey(source);
    }
    // Every line of a known_hosts file has a space in it.
    if (name === cluster.ssh.knownHostsSecret && /^[^\s#]+$/.test((await secrets.get(name)).trim()))
      throw new AccessDenied(`The secret ${name} must be a known_hosts file's own text, not its path.`);
  }

  private hopTo(host: string): Hop {
    const { port, jump } = this.context.cluster.ssh;
    return { host, port, via: jump?.host };
  }

  /** The jump host shares the hosts' key, unless it names its own. */
  private keyOf(which: "host" | "jump"): KeySource {
    const { name, ssh } = this.context.cluster;
    const { keySecret, passphraseSecret } = ssh.jump ?? {};
    return which === "jump" && keySecret !== undefined
      ? { keySecret, passphraseSecret, section: `clusters.${name}.ssh.jump` }
      : { keySecret: ssh.keySecret, passphraseSecret: ssh.passphraseSecret, section: `clusters.${name}.ssh` };
  }

  private async readKey({ keySecret, passphraseSecret, section }: KeySource): Promise<SshKey> {
    const { secrets, ssh } = this.context;
    const privateKey = await secrets.get(keySecret);
    const key = { privateKey, passphrase: passphraseSecret && (await secrets.get(passphraseSecret)) };
    await ssh.checkKey?.(key).catch((error: unknown) => {
      if (!(error instanceof AccessDenied)) throw error;
      const passphrase = error.message.includes("passphrase")
        ? `, and the passphrase from the one that ${section}.passphraseSecret names`
        : "";
      throw new AccessDenied(`${error.message} Muster reads the key from the secret ${keySecret}${passphrase}.`);
    });
    return key;
  }

  private async login(hop: Hop, user: string, source: KeySource, accepted?: HostKeys): Promise<SshLogin> {
    const key = await this.readKey(source);
    return { host: hop.host, port: hop.port, user, ...key, trustedKeys: await this.trust.trustedKeys(hop, accepted) };
  }

  private async asRoot(script: string): Promise<{ command: string; stdin: string }> {
    const { user, sudoPasswordSecret } = this.context.cluster.ssh;
    if (user === "root") return { command: "sh -s", stdin: script };
    if (sudoPasswordSecret === undefined) return { command: "sudo -n sh -s", stdin: script };
    const [password] = (await this.context.secrets.get(sudoPasswordSecret)).split(/\r?\n/);
    return { command: SUDO_WITH_PASSWORD, stdin: `${password}\n${SCRIPT_MARKER}\n${script}` };
  }

  private sudoDenied(address: string, stderr: string): AccessDenied {
    const { name, ssh } = this.context.cluster;
    const who = `${ssh.user} on ${address}`;
    if (/(password|authentication) is required/.test(stderr)) {
      return new AccessDenied(`sudo asks ${who} for a password. Set clusters.${name}.ssh.sudoPasswordSecret.`);
    }
    if (/incorrect password|try again/.test(stderr)) {
      return new AccessDenied(
        `sudo does not take the password of ${who}. Correct the secret ${ssh.sudoPasswordSecret}.`,
      );
    }
    return new AccessDenied(`${who} cannot run sh through sudo. Allow that in sudoers, without requiretty.`);
  }

  private async run<T>(
    address: string,
    action: Action,
    variables: Variables,
    reply: z.ZodType<T>,
    accepted?: HostKeys,
  ): Promise<T> {
    const { ssh } = this.context.cluster;
    const { jump } = ssh;
    const hop = this.hopTo(address);
    const send = async (): Promise<SshResponse> =>
      this.context.ssh({
        to: await this.login(hop, ssh.user, this.keyOf("host"), accepted),
        jump: jump && (await this.login(jump, jump.user ?? ssh.user, this.keyOf("jump"), accepted)),
        ...(await this.asRoot(actionScript(action, variables))),
      });
    const hopOf = (which: "host" | "jump"): Hop => (which === "jump" && jump ? jump : hop);
    let response = await send();
    if (response.result === "untrusted" && (await this.trust.isListedNow(hopOf(response.hop), response.hostKey))) {
      response = await send();
    }
    if (response.result === "untrusted")
      throw await this.trust.explain(hopOf(response.hop), response.hostKey, accepted);
    const { stdout, exitCode } = response;
    const stderr = response.stderr.replaceAll(SUDO_WARNING, "");
    const said = stdout.split(/\r?\n/).flatMap((line) => {
      const [, key, value = ""] =
        /^(\w+)=(.*)$/.exec(line.startsWith(REPLY_PREFIX) ? line.slice(REPLY_PREFIX.length) : "") ?? [];
      return key === undefined ? [] : [[key, Buffer.from(value, "base64").toString()]];
    });
    const answer = Object.fromEntries(said);
    const parsed = reply.safeParse(answer);
    if (answer.end === "true" && parsed.success) return parsed.data;
    if (said.length === 0 && ssh.user !== "root" && SUDO_REFUSAL.test(stderr)) throw this.sudoDenied(address, stderr);
    const complaint = stderr.trim().split("\n").at(-1)?.replaceAll(/\p{C}/gu, " ").slice(0, 200);
    throw new Unavailable(
      `${address} ended Muster's command with the status ${exitCode}${complaint ? `: ${complaint}` : ""}`,
    );
  }
}
