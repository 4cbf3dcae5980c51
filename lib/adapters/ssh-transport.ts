import { createHash } from "node:crypto";
import type { Duplex } from "node:stream";
import pLimit, { type LimitFunction } from "p-limit";
import pRetry, { AbortError } from "p-retry";
import type { AnyAuthMethod, Client, ParsedKey, ServerHostKeyAlgorithm } from "ssh2";
import { AccessDenied, Busy, messageOf, sentence, Unavailable } from "../core/errors.ts";
import type { HostKey, Ssh, SshKey, SshLogin, SshRequest, SshResponse } from "../core/ports/ssh.ts";

export interface SshLimits {
  /** For one login, with its retries. A call through a jump host makes two. */
  loginMs: number;
  commandMs: number;
  outputBytes: number;
}

const LIMITS: SshLimits = { loginMs: 8_000, commandMs: 15_000, outputBytes: 1024 * 1024 };
/** By default, sshd starts to drop connections once ten are waiting to authenticate. */
const PENDING_LOGINS_PER_SERVER = 5;
/** RFC 4254, section 5.1. */
const ADMINISTRATIVELY_PROHIBITED = 1;

/** The signature algorithms of each type of host key, best type first. */
const ALGORITHMS: Record<string, ServerHostKeyAlgorithm[]> = {
  "ssh-ed25519": ["ssh-ed25519"],
  "ecdsa-sha2-nistp256": ["ecdsa-sha2-nistp256"],
  "ecdsa-sha2-nistp384": ["ecdsa-sha2-nistp384"],
  "ecdsa-sha2-nistp521": ["ecdsa-sha2-nistp521"],
  "ssh-rsa": ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"],
};

/** Without a client, the server's key was not trusted and nothing was sent to it. */
type Session = { hostKey: HostKey; client?: Client };

/** The connection ended before the login did, as it does when sshd sheds load. */
class HandshakeReset extends Error {}
class NoCommonKeyType extends Error {}

/** SSH on ssh2. Every connection is closed by the time the last call that uses it returns. */
export function sshTransport(limits: Partial<SshLimits> = {}): Ssh {
  const { loginMs, ...commandLimits } = { ...LIMITS, ...limits };
  const withLoginQueue = sharing<LimitFunction>();
  const withJumpHost = sharing<Promise<Session>>((session) => session.then(close, () => {}));
  // Decrypting a key takes a large part of a second, so it is done once.
  const privateKeys = new Map<string, Promise<ParsedKey>>();
  // Finding the type of a key that is pinned by fingerprint alone takes a handshake for each type tried.
  const typeByFingerprint = new Map<string, string>();

  function readKey(key: SshKey): Promise<ParsedKey> {
    const keyId = JSON.stringify([key.privateKey, key.passphrase]);
    const reading = privateKeys.get(keyId) ?? readPrivateKey(key);
    privateKeys.set(keyId, reading);
    return reading;
  }

  async function logIn(login: SshLogin, jump?: Client): Promise<Session> {
    const key = await readKey(login);

    const deadline = Date.now() + loginMs;
    const connect = (types: string[]): Promise<Session> =>
      withLoginQueue(
        addressOf(login),
        () => pLimit(PENDING_LOGINS_PER_SERVER),
        (queue) => retryResets(login, () => queue(() => handshake({ login, key, types, deadline, jump }))),
      );

    // A server picks the first type on the list that it has, so it shows another only if it has no pinned one.
    const pinned = login.trustedKeys.map(({ type, fingerprint }) => type ?? typeByFingerprint.get(fingerprint));
    const known = Object.keys(ALGORITHMS);
    let types = [...new Set([...known.filter((type) => pinned.includes(type)), ...known])];
    let first: Session | undefined;
    do {
      const session = await connect(types).catch((error: unknown) => {
        if (error instanceof NoCommonKeyType) return undefined;
        throw error;
      });
      if (!session) break;
      if (session.client) {
        typeByFingerprint.set(session.hostKey.fingerprint, session.hostKey.type);
        return session;
      }
      first ??= session;
      types = types.filter((type) => type !== session.hostKey.type);
    } while (pinned.includes(undefined) && types.length > 0);
    if (first) return first;
    throw new AccessDenied(`${addressOf(login)} has no Ed25519, ECDSA or RSA host key. Run "ssh-keygen -A" on it.`);
  }

  async function run(request: SshRequest, jump?: Client): Promise<SshResponse> {
    const session = await logIn(request.to, jump);
    const { client, hostKey } = session;
    if (!client) return { result: "untrusted", hop: "host", hostKey };
    try {
      return { result: "ran", hostKey, ...(await execute(client, request, commandLimits)) };
    } finally {
      close(session);
    }
  }

  function send(request: SshRequest): Promise<SshResponse> {
    const { jump } = request;
    if (!jump) return run(request);
    return withJumpHost(
      JSON.stringify(jump),
      (forget) =>
        logIn(jump).then(
          (session) => {
            session.client?.once("close", forget);
            return session;
          },
          (error: unknown) => {
            forget();
            throw error;
          },
        ),
      async (session): Promise<SshResponse> => {
        const { client, hostKey } = await session;
        return client ? run(request, client) : { result: "untrusted", hop: "jump", hostKey };
      },
    );
  }

  return Object.assign(send, { checkKey: readKey });
}

/** Concurrent calls with one key use one value, which is disposed of after the last. `forget` makes later calls create anew. */
function sharing<Value>(dispose?: (value: Value) => void) {
  const entries = new Map<string, { value: Value; users: number }>();
  return async <Result>(
    key: string,
    create: (forget: () => void) => Value,
    use: (value: Value) => Promise<Result>,
  ): Promise<Result> => {
    const forget = (): void => {
      if (entries.get(key) === entry) entries.delete(key);
    };
    const entry: { value: Value; users: number } = entries.get(key) ?? { value: create(forget), users: 0 };
    entries.set(key, entry);
    entry.users++;
    try {
      return await use(entry.value);
    } finally {
      if (--entry.users === 0) {
        forget();
        dispose?.(entry.value);
      }
    }
  };
}

/** Loaded on first use, so that a service with only cloud clusters starts without it. */
async function loadSsh2(): Promise<typeof import("ssh2")> {
  return (await import("ssh2")).default;
}

async function readPrivateKey({ privateKey, passphrase }: SshKey): Promise<ParsedKey> {
  const text = privateKey.replace(/\r\n?/g, "\n").trim();
  const [key] = [(await loadSsh2()).utils.parseKey(text, passphrase)].flat();
  if (key && !(key instanceof Error) && key.isPrivateKey()) return key;
  throw new AccessDenied(`The SSH private key ${whyUnreadable(text, passphrase, key)}`);
}

function whyUnreadable(text: string, passphrase: string | undefined, parsed: ParsedKey | Error | undefined): string {
  if (parsed && !(parsed instanceof Error)) return 'is a public key. Use the file whose name does not end in ".pub".';
  if (/^[~./]\S*$/.test(text)) return "must be the file's own text, not its path.";
  if (/BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)) {
    return 'is in PKCS#8 format. Rewrite a copy in OpenSSH format with "ssh-keygen -p -f FILE", or make a new key with "ssh-keygen -t ed25519".';
  }
  if (/passphrase/.test(parsed?.message ?? "") || text.includes("Proc-Type: 4,ENCRYPTED")) {
    return passphrase
      ? "cannot be decrypted with its passphrase. Correct the passphrase."
      : "is encrypted. Give its passphrase too.";
  }
  return 'cannot be read. Give the whole file that ssh-keygen wrote, from its "-----BEGIN" line to its "-----END" line, with its line breaks.';
}

async function retryResets(login: SshLogin, attempt: () => Promise<Session>): Promise<Session> {
  const once = (): Promise<Session> =>
    attempt().catch((error: Error) => {
      throw error instanceof HandshakeReset ? error : new AbortError(error);
    });
  try {
    return await pRetry(once, { retries: 3, minTimeout: 100, randomize: true });
  } catch (error) {
    if (!(error instanceof HandshakeReset)) throw error;
    throw new Busy(`${addressOf(login)} keeps closing the connection before the SSH login ends.`);
  }
}

interface Handshake {
  login: SshLogin;
  key: ParsedKey;
  types: string[];
  deadline: number;
  jump: Client | undefined;
}

async function handshake({ login, key, types, deadline, jump }: Handshake): Promise<Session> {
  const client = new (await loadSsh2()).Client();
  let timer: NodeJS.Timeout | undefined;
  let tunnel: Duplex | undefined;
  let abandoned = false;
  const loggedIn = new Promise<Session>((resolve, reject) => {
    const late = new Busy(`${addressOf(login)} did not answer over SSH in time.`);
    if (Date.now() >= deadline) return reject(late);
    timer = setTimeout(reject, deadline - Date.now(), late);

    const publicKey: AnyAuthMethod = { type: "publickey", username: login.user, key };
    let hostKey: HostKey;
    client.on("ready", () => resolve({ hostKey, client }));
    client.on("error", (error) => reject(loginError(login, error)));
    client.on("close", () => reject(new HandshakeReset()));
    const connect = (): void => {
      client.connect({
        ...(tunnel ? { sock: tunnel } : { host: login.host, port: login.port }),
        username: login.user,
        authHandler: [publicKey],
        algorithms: { serverHostKey: types.flatMap((type) => ALGORITHMS[type] ?? []) },
        readyTimeout: 0,
        // This must stay synchronous: ssh2 takes a promise for "yes".
        hostVerifier: (blob: Buffer): boolean => {
          hostKey = describeKey(blob);
          const trusted = login.trustedKeys.some(({ fingerprint }) => fingerprint === hostKey.fingerprint);
          if (!trusted) resolve({ hostKey });
          return trusted;
        },
      });
      client.setNoDelay(true);
    };

    if (!jump) return connect();
    try {
      jump.forwardOut("127.0.0.1", 0, login.host, login.port, (error, channel) => {
        if (error) return reject(tunnelError(login, error));
        if (abandoned) return channel.destroy();
        tunnel = channel;
        connect();
      });
    } catch (error) {
      reject(tunnelError(login, error as Error));
    }
  });

  let session: Session | undefined;
  try {
    session = await loggedIn;
    return session;
  } finally {
    clearTimeout(timer);
    abandoned = !session?.client;
    if (abandoned) client.destroy();
  }
}

function loginError(login: SshLogin, error: Error & { level?: string; code?: unknown }): Error {
  const address = addressOf(login);
  if (error.level === "client-authentication") {
    return new AccessDenied(
      `${address} turned down the SSH key for the user "${login.user}". Add its public key to that user's ~/.ssh/authorized_keys, or correct the user in Muster's config.`,
    );
  }
  if (error.message.includes("no matching host key")) return new NoCommonKeyType();
  if (error.message.includes("no matching"))
    return new AccessDenied(`Cannot use SSH with ${address}. ${sentence(error.message)}`);
  if (error.code === "ECONNRESET" || error.code === "EPIPE" || error.message.includes("lost before handshake")) {
    return new HandshakeReset();
  }
  return new Busy(`Cannot reach ${address} over SSH: ${error.message || error.code}.`);
}

function tunnelError(login: SshLogin, error: Error & { reason?: unknown }): Error {
  return error.reason === ADMINISTRATIVELY_PROHIBITED
    ? new AccessDenied(
        `The jump host may not forward to ${addressOf(login)}. Allow it with AllowTcpForwarding and PermitOpen in its sshd_config.`,
      )
    : new Busy(`The jump host cannot reach ${addressOf(login)}: ${sentence(error.message)}`);
}

function execute(
  client: Client,
  { to, command, stdin }: SshRequest,
  { commandMs, outputBytes }: Omit<SshLimits, "loginMs">,
): Promise<{ exitCode: number; stdout: string; stderr: string }> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<{ exitCode: number; stdout: string; stderr: string }>((resolve, reject) => {
    const unknown = (why: string): void => reject(new Unavailable(`The command on ${addressOf(to)} ${why}.`));
    const dropped = (): void => unknown("gave no exit status: the connection dropped or it was killed");
    timer = setTimeout(unknown, commandMs, `did not end within ${commandMs / 1000} s`);
    client.on("error", dropped);

    try {
      client.exec(command, (error, channel) => {
        if (error) return unknown(`was not confirmed: ${error.message}`);
        let size = 0;
        const collect = (stream: NodeJS.ReadableStream): Buffer[] => {
          const chunks: Buffer[] = [];
          stream.on("error", dropped).on("data", (chunk: Buffer) => {
            size += chunk.length;
            if (size > outputBytes) unknown(`printed more than ${outputBytes} bytes`);
            else chunks.push(chunk);
          });
          return chunks;
        };
        const [stdout, stderr] = [collect(channel), collect(channel.stderr)];
        channel.on("close", (exitCode: unknown) => {
          if (typeof exitCode !== "number") return dropped();
          resolve({ exitCode, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() });
        });
        channel.end(stdin);
      });
    } catch (error) {
      reject(new Busy(`${addressOf(to)} closed the connection right after the login: ${sentence(messageOf(error))}`));
    }
  }).finally(() => clearTimeout(timer));
}

/** Does not wait for the other side, which may be gone. */
function close({ client }: Session): void {
  client?.destroy();
}

/** A key in SSH's wire format starts with its type, as a string with a 32-bit length. */
function describeKey(blob: Buffer): HostKey {
  return {
    type: blob.toString("latin1", 4, 4 + blob.readUInt32BE(0)),
    fingerprint: `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`,
  };
}

function addressOf({ host, port }: SshLogin): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
