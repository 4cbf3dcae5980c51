import { createHash, createHmac, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import {
  bootstrapTokens,
  expectJoinedOnce,
  expectSpare,
  expectSuccess,
  type Host,
  JUMP_HOST,
  join,
  labFile,
  PASSPHRASE,
  remove,
  run,
  SUDO_PASSWORD,
  serve,
  startPausedJoin,
  takeHosts,
} from "../../support/lab.ts";

function fingerprintOf(host: Host) {
  return `SHA256:${createHash("sha256").update(host.publicKey().split(" ")[1], "base64").digest("base64").replace("=", "")}`;
}

it("joins with a sudo password, a locked key, another port, a banner and tcsh, and leaves no secret anywhere", async () => {
  const hosts = takeHosts(2);
  const secretNames = { keySecret: "LOCKED_KEY", passphraseSecret: "PASSPHRASE", sudoPasswordSecret: "SUDO_PASSWORD" };
  const muster = await serve({ ssh: { user: "ops", port: 2222, ...secretNames } });
  const id = await startPausedJoin(muster, hosts);

  const tokens = (await bootstrapTokens()).map(({ data }) => ({
    secret: atob(data["token-secret"]),
    expiration: atob(data.expiration),
  }));
  expect(new Set(tokens.map(({ secret }) => secret)).size).toBe(2);
  for (const { expiration } of tokens) expect(Date.parse(expiration) - Date.now()).toBeLessThanOrEqual(15 * 60_000);
  const processes = await run("sh", ["-c", "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ || true"]);
  expect(processes).toContain("kubeadm\0join");
  for (const host of hosts) await host.resumeJoin();
  const operation = await muster.client.wait(id);

  expectSuccess(operation);
  expect(await bootstrapTokens()).toEqual([]);
  const secrets = [SUDO_PASSWORD, PASSPHRASE, ...tokens.map(({ secret }) => secret)];
  const said = [processes, muster.log, JSON.stringify([operation, await muster.client.listEvents(id)])].join("\n");
  expect(secrets.filter((secret) => said.includes(secret))).toEqual([]);
  // The patterns come on standard input, so that this search does not put them in an argument itself.
  // Any complaint counts as a find, but for that about a file which went while the folder was being read.
  const search = (folders: string) =>
    `ls -d ${folders} >/dev/null && grep -rlF -D skip -f - ${folders} 2>&1 | sed '/: No such file or directory$/d'`;
  expect(await run("sh", ["-c", search(`${muster.folder}/data/store`)], secrets.join("\n"))).toBe("");
  for (const host of hosts) {
    await expectJoinedOnce(host);
    expect(await host.run("cat /var/log/sudo.log")).toContain("ops");
    expect(await host.run(search("/etc /home /root /run /tmp /var/lib /var/log /var/tmp"), secrets.join("\n"))).toBe(
      "",
    );
  }
});

it("says which setting to correct when sudo turns the login down", async () => {
  const [host] = takeHosts(1);
  const cases = [
    [{ ssh: { user: "ops" } }, /sudoPasswordSecret/],
    [{ ssh: { user: "ops", sudoPasswordSecret: "WRONG" }, secrets: { WRONG: "not it" } }, /Correct the secret WRONG/],
  ];
  for (const [options, message] of cases) {
    const { targets } = await (await serve(options)).client.plan(join([host]));
    expect(targets[0].error).toEqual({ code: "access-denied", message: expect.stringMatching(message) });
  }
});

it("joins and removes hosts that only a jump host reaches, as a sudo user", async () => {
  const hosts = takeHosts(2);
  const addresses = hosts.map(({ privateAddress }) => privateAddress);
  const muster = await serve({ ssh: { user: "deploy", jump: { host: JUMP_HOST, user: "root" } } });

  expectSuccess(await muster.run(join(addresses)));
  for (const host of hosts) await expectJoinedOnce(host);

  expectSuccess(await muster.run({ ...remove([]), nodes: ["n1"] }));
  await expectSpare(hosts[0]);
});

it("reaches fifty addresses over one connection to a jump host with sshd's default MaxStartups", async () => {
  const hosts = takeHosts(6);
  const aliases = Array.from({ length: 50 }, (_, index) => ({
    address: `10.78.0.${100 + index}`,
    host: hosts[index % 6],
  }));
  for (const { address, host } of aliases) await host.run(`ip addr add ${address}/24 dev eth0`);
  const lines = aliases.map(({ address, host }) => `${address} ${host.publicKey()}\n`);
  const secrets = { KNOWN_HOSTS: labFile("known_hosts") + lines.join("") };
  const muster = await serve({ ssh: { jump: { host: JUMP_HOST } }, secrets });
  const jumpLogins = async () =>
    Number(await run("lab", ["on", "jump", "sh", "-c", "grep -c ^Accepted /var/log/sshd.log || true"]));
  const before = await jumpLogins();

  const { targets } = await muster.client.plan(join(aliases.map(({ address }) => address)));

  // The lab has six hosts, and Muster can tell so only by logging in at every address.
  expect(targets.map(({ error }) => error?.code)).toEqual(aliases.map(() => "host-listed-twice"));
  expect((await jumpLogins()) - before).toBe(1);
});

it("connects when known_hosts pins only a host's ECDSA or RSA key, in a hashed line with a port", async () => {
  const hosts = takeHosts(2);
  const lines = hosts.map((host, index) => {
    const salt = randomBytes(20);
    const hash = createHmac("sha1", salt).update(`[${host.address}]:2222`).digest("base64");
    return `|1|${salt.toString("base64")}|${hash} ${host.publicKey(index === 0 ? "ecdsa" : "rsa")}\n`;
  });
  const muster = await serve({ ssh: { port: 2222 }, secrets: { KNOWN_HOSTS: lines.join("") } });

  expect((await muster.client.plan(join(hosts))).targets).toMatchObject([{ action: "attach" }, { action: "attach" }]);
});

it("never logs in to a host whose key has changed or is unknown, until that key is accepted", async () => {
  const [changed, unknown] = takeHosts(2);
  const muster = await serve({ secrets: { KNOWN_HOSTS: `${changed.address} ${unknown.publicKey()}\n` } });

  const { stdout, exitCode } = await muster.cli("join", "metal/workers", changed.address, unknown.address, "--yes");
  const { targets } = await muster.run(join([changed, unknown]));

  expect([exitCode, stdout]).toEqual([1, expect.stringContaining(fingerprintOf(unknown))]);
  expect(targets.map(({ error }) => error.code)).toEqual(["host-key-changed", "host-key-unknown"]);
  for (const host of [changed, unknown]) {
    expect(targets[0].error.message).toContain(fingerprintOf(host));
    expect(await host.sshLogins()).toBe(0);
  }

  expectSuccess(await muster.run(join([unknown], { hostKeys: { [unknown.address]: fingerprintOf(unknown) } })));
  await expectJoinedOnce(unknown);
  // The key is pinned, so later requests need not name it.
  expect((await muster.client.plan(remove([unknown]))).targets).toMatchObject([{ action: "remove" }]);
});

it("joins, reboots and removes with no more than doctor's policy grants to kubeadm's kubeconfig", async () => {
  const [host] = takeHosts(1);
  // The manual's recipe. This process runs where the control plane does, so it needs no SSH.
  const [, recipe] = /^export CLUSTER_KUBECONFIG="\$\(\n(.*?)\n\)"/ms.exec(readFileSync("docs/own-servers.md", "utf8"));
  const KUBECONFIG_TEXT = await run("sh", ["-c", recipe.replace("ssh CONTROL_PLANE sudo", "")]);
  const muster = await serve({ secrets: { KUBECONFIG_TEXT } });
  const doctor = async () => (await muster.cli("doctor")).exitCode;
  expect(await doctor()).toBe(1);

  const { stdout: policy } = await muster.cli("doctor", "--policy", "--config", `${muster.folder}/muster.yaml`);
  await run("kubectl", ["apply", "--filename=-"], policy);
  onTestFinished(async () => void (await run("kubectl", ["delete", "--filename=-"], policy)));

  await expect.poll(doctor).toBe(0);
  expectSuccess(await muster.run(join([host])));
  expectSuccess(await muster.run(remove([host], { kind: "roll", action: "reboot" })));
  expectSuccess(await muster.run(remove([host])));
  await expectSpare(host);
});
