import { describe, expect, onTestFinished, test } from "vitest";
import { sshTransport } from "../../lib/adapters/ssh-transport.ts";
import { AccessDenied, Busy, Unavailable } from "../../lib/core/errors.ts";
import type { SshLogin } from "../../lib/core/ports/ssh.ts";
import { freePorts, serveOnLoopback } from "../support/loopback.ts";
import { type KeyPair, newKey, newPkcs8Key, type SshServerOptions, serveSsh } from "../support/ssh-server.ts";

const user = newKey("ed25519");
const stranger = newKey("ed25519");
const locked = newKey("ed25519", "open sesame");
const hostKeys = { ed25519: newKey("ed25519"), ecdsa: newKey("ecdsa"), rsa: newKey("rsa") };
const { ed25519, ecdsa, rsa } = hostKeys;

const pin = ({ type, fingerprint }: KeyPair) => ({ type, fingerprint });
const login = (port: number, more: Partial<SshLogin> = {}): SshLogin => ({
  host: "127.0.0.1",
  port,
  user: "ops",
  privateKey: user.privateKey,
  trustedKeys: [pin(ed25519)],
  ...more,
});
const serve = (options: Partial<SshServerOptions> = {}) =>
  serveSsh({ hostKeys: [ed25519], authorized: [user.publicKey, locked.publicKey, rsa.publicKey], ...options });
// A busy machine must not turn a test of something else into a timeout.
const patient = () => sshTransport({ loginMs: 60_000, commandMs: 60_000 });
const run = (to: SshLogin, ssh = patient(), jump?: SshLogin) => ssh({ to, jump, command: "sh", stdin: "naïve ✓" });

test("runs a command with its input, and closes the connection", async () => {
  const host = await serve();
  expect(await run(login(host.port))).toEqual({
    result: "ran",
    hostKey: pin(ed25519),
    exitCode: 3,
    stdout: "sh",
    stderr: "naïve ✓",
  });
  await expect.poll(host.openConnections).toBe(0);
});

describe("host keys", () => {
  test.for(["ed25519", "ecdsa", "rsa"] as const)("a host with three keys is known by its %s key", async (kind) => {
    const host = await serve({ hostKeys: Object.values(hostKeys) });
    const key = hostKeys[kind];
    expect(await run(login(host.port, { trustedKeys: [pin(key)] }))).toMatchObject({
      result: "ran",
      hostKey: pin(key),
    });
    expect(host.seen.connections).toBe(1);
  });

  test("a fingerprint alone matches a key of any type, which is then asked for first", async () => {
    const host = await serve({ hostKeys: Object.values(hostKeys) });
    const to = login(host.port, { trustedKeys: [{ fingerprint: rsa.fingerprint }] });
    const ssh = patient();
    expect(await run(to, ssh)).toMatchObject({ result: "ran", hostKey: pin(rsa) });
    const { connections } = host.seen;
    await run(to, ssh);
    expect(host.seen.connections).toBe(connections + 1);
  });

  test.for([
    ["has changed", [pin(stranger)], 1],
    ["is unknown", [], 1],
    ["is not of the pinned type", [pin(rsa)], 1],
    ["has another fingerprint", [{ fingerprint: stranger.fingerprint }], 3],
  ] as const)("nothing is sent to a host whose key %s", async ([, trustedKeys, connections]) => {
    const host = await serve({ hostKeys: [ed25519, ecdsa] });
    const response = await run(login(host.port, { trustedKeys: [...trustedKeys] }));
    expect(response).toEqual({ result: "untrusted", hop: "host", hostKey: pin(ed25519) });
    expect(host.seen).toMatchObject({ connections, logins: 0 });
    await expect.poll(host.openConnections).toBe(0);
  });
});

describe("private keys", () => {
  test.for<[string, Partial<SshLogin>]>([
    ["saved with CRLF and a byte order mark", { privateKey: `\uFEFF${user.privateKey.replaceAll("\n", "\r\n")}\r\n` }],
    ["with its passphrase", { privateKey: locked.privateKey, passphrase: "open sesame" }],
    ["of RSA", { privateKey: rsa.privateKey }],
  ])("logs in with a key %s", async ([, key]) => {
    expect(await run(login((await serve()).port, key))).toMatchObject({ result: "ran" });
  });

  test.for<[string, Partial<SshLogin>]>([
    ["is encrypted. Give its passphrase", { privateKey: locked.privateKey }],
    ["Correct the passphrase", { privateKey: locked.privateKey, passphrase: "wrong" }],
    ["ssh-keygen -p -f", { privateKey: newPkcs8Key() }],
    ["is a public key", { privateKey: user.publicKey }],
    ["not its path", { privateKey: "~/.ssh/id_ed25519" }],
    ["with its line breaks", { privateKey: user.privateKey.replaceAll("\n", " ") }],
    ["Give the whole file", { privateKey: "" }],
    ["authorized_keys", { privateKey: stranger.privateKey }],
  ])("a key that cannot be used is denied with: %s", async ([words, key]) => {
    const host = await serve();
    const error = await run(login(host.port, key)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(AccessDenied);
    expect(error.message).toContain(words);
    expect(host.seen.commands).toBe(0);
  });
});

describe("before the command is sent", () => {
  test("a closed port is Busy", async () => {
    const [port = 0] = await freePorts(1);
    await expect(run(login(port))).rejects.toBeInstanceOf(Busy);
  });

  test("a port that does not speak SSH is Busy", async () => {
    const { port, close } = await serveOnLoopback();
    onTestFinished(close);
    await expect(run(login(port), sshTransport({ loginMs: 100 }))).rejects.toBeInstanceOf(Busy);
  });

  test("a reset handshake is retried, and the command runs once", async () => {
    const host = await serve({ resets: (connection) => connection <= 2 });
    expect(await run(login(host.port))).toMatchObject({ result: "ran" });
    expect(host.seen).toMatchObject({ connections: 3, commands: 1 });
  });

  test("a host that resets every handshake is Busy", async () => {
    const host = await serve({ resets: () => true });
    await expect(run(login(host.port))).rejects.toBeInstanceOf(Busy);
    expect(host.seen.connections).toBe(4);
  });
});

test.for<[string, SshServerOptions["run"]]>([
  ["the connection drops", ({ socket }) => socket.destroy()],
  [
    "a signal kills it",
    ({ channel }) => {
      channel.exit("KILL");
      channel.end();
    },
  ],
  ["it never ends", () => {}],
  [
    "it prints too much",
    ({ channel }) =>
      channel.write("x".repeat(2000), () => {
        channel.exit(0);
        channel.end();
      }),
  ],
])("a command is Unavailable, and is not sent again, if %s", async ([, command]) => {
  const host = await serve({ run: command });
  const ssh = sshTransport({ loginMs: 60_000, commandMs: 500, outputBytes: 1000 });
  await expect(run(login(host.port), ssh)).rejects.toBeInstanceOf(Unavailable);
  await expect.poll(host.openConnections).toBe(0);
  expect(host.seen.commands).toBe(1);
});

test("thirty calls to one host keep fewer logins pending than sshd allows", async () => {
  const host = await serve();
  const ssh = patient();
  await Promise.all(Array.from({ length: 30 }, () => run(login(host.port), ssh)));
  expect(host.seen.commands).toBe(30);
  expect(host.seen.mostPending).toBeLessThan(10);
});

describe("a jump host", () => {
  const behind = (number: number) => login(22, { host: `host-${number}.test` });

  test("carries fifty hosts on one connection, which closes after the last", async () => {
    const hosts = await serve();
    const jump = await serve({ forwardTo: hosts.port, resets: (connection) => connection === 1 });
    const ssh = patient();
    const calls = Array.from({ length: 50 }, (_, number) => run(behind(number), ssh, login(jump.port)));
    expect((await Promise.all(calls)).filter(({ result }) => result === "ran")).toHaveLength(50);
    expect(new Set(jump.seen.forwards).size).toBe(50);
    expect(jump.seen).toMatchObject({ connections: 2, commands: 0 });
    await expect.poll(() => jump.openConnections() + hosts.openConnections()).toBe(0);
    expect(await run(behind(0), ssh, login(jump.port))).toMatchObject({ result: "ran" });
  });

  test("must be trusted, and so must the host behind it", async () => {
    const host = await serve({ hostKeys: [ecdsa] });
    const jump = await serve({ forwardTo: host.port });
    expect(await run(behind(1), patient(), login(jump.port, { trustedKeys: [pin(stranger)] }))).toEqual({
      result: "untrusted",
      hop: "jump",
      hostKey: pin(ed25519),
    });
    expect(await run(behind(1), patient(), login(jump.port))).toEqual({
      result: "untrusted",
      hop: "host",
      hostKey: pin(ecdsa),
    });
    expect(host.seen.logins).toBe(0);
  });

  test("that forbids forwarding is AccessDenied, and one that cannot reach the host is Busy", async () => {
    const [closed] = await freePorts(1);
    await expect(run(behind(1), patient(), login((await serve()).port))).rejects.toThrow(/AllowTcpForwarding/);
    const jump = await serve({ forwardTo: closed });
    await expect(run(behind(1), patient(), login(jump.port))).rejects.toBeInstanceOf(Busy);
  });
});
