import { expect, it } from "vitest";
import { sshTransport } from "../../../lib/adapters/ssh-transport.ts";
import { Unavailable } from "../../../lib/core/errors.ts";
import { KNOWN_HOSTS_SECRET } from "../../../simulator/index.ts";
import type { Harness } from "../../support/harness.ts";
import { addMachine, join, KUBEADM, start } from "../../support/scenario.ts";
import { newKey } from "../../support/ssh-server.ts";
import { addHost, joinHosts, plan } from "./set-up.ts";

const [plain, locked] = [newKey("ed25519"), newKey("ed25519", "open sesame")];

/** The hosts are simulated, and keys are read as the real transport reads them. */
function startWith(secrets: Record<string, string>, settings: object = {}) {
  const { checkKey } = sshTransport();
  return start({
    secrets: { KEY: plain.privateKey, ...secrets },
    config: ({ clusters }) => Object.assign(clusters[KUBEADM].ssh, { keySecret: "KEY", ...settings }),
    parts: ({ ssh }, { time }) => ({
      ssh: Object.assign((request) => ssh(request), { checkKey: (key) => time.holdFor(checkKey(key)) }),
    }),
  });
}

async function failedSecrets(muster: Harness) {
  const { checks } = await muster.ask("GET", "/v1/diagnostics");
  const failed = checks.filter(({ check, status }) => check === "secret" && status === "failed");
  return Object.fromEntries(failed.map(({ subject, message }) => [subject, message]));
}

it.each([
  ["a public key", plain.publicKey, /is a public key.* the secret KEY\.$/],
  ["a key's path", "/home/ops/.ssh/id_ed25519", /not its path.* the secret KEY\.$/],
  ["a key without its passphrase", locked.privateKey, /is encrypted.*clusters\.kubeadm-demo\.ssh\.passphraseSecret/],
])("doctor and a plan both name the secret that holds %s", async (_name, KEY, message) => {
  const muster = startWith({ KEY });

  expect(await failedSecrets(muster)).toEqual({ "secret KEY": expect.stringMatching(message) });
  expect((await plan(muster, joinHosts([addHost(muster)]))).targets[0].error.message).toMatch(message);
});

it("doctor passes a key with its passphrase", async () => {
  const muster = startWith({ KEY: locked.privateKey, PASSPHRASE: "open sesame" }, { passphraseSecret: "PASSPHRASE" });

  expect(await failedSecrets(muster)).toEqual({});
});

it("doctor tells the jump host's key from the hosts'", async () => {
  const muster = startWith({ JUMP_KEY: locked.privateKey }, { jump: { host: "10.0.0.254", keySecret: "JUMP_KEY" } });

  expect(await failedSecrets(muster)).toEqual({
    "secret JUMP_KEY": expect.stringContaining("ssh.jump.passphraseSecret"),
  });
});

it("doctor finds a path in place of known_hosts", async () => {
  const muster = startWith({ [KNOWN_HOSTS_SECRET]: "/home/ops/.ssh/known_hosts" });

  expect(await failedSecrets(muster)).toEqual({
    [`secret ${KNOWN_HOSTS_SECRET}`]: expect.stringContaining("not its path"),
  });
});

it("a plan says how to do without a known_hosts that is not set", async () => {
  const muster = startWith({}, { knownHostsSecret: "NO_SUCH_SECRET" });

  const { targets } = await plan(muster, joinHosts([addHost(muster)]));

  expect(targets[0].error.message).toMatch(/NO_SUCH_SECRET is not set.*ssh\.knownHostsSecret out of the config/);
});

it.each([
  [1, 0],
  [Number.POSITIVE_INFINITY, 1],
])("a kept join whose token's deletion fails %d times ends, and leaves %d to expire", async (failures, left) => {
  let refused = 0;
  const muster = start({
    parts: ({ transport }) => ({
      async transport(request) {
        const isRevoking = request.method === "DELETE" && request.url.includes("bootstrap-token");
        if (isRevoking && refused++ < failures) throw new Unavailable("No answer");
        return transport(request);
      },
    }),
  });
  const id = addMachine(muster, KUBEADM, { behaviour: "stuck" });

  const { targets } = await muster.ended(
    await muster.submit(join(KUBEADM, [id], { onFailure: "keep", timeoutMinutes: 2 })),
    0.1,
  );

  const { secrets } = muster.simulator.model.clusters.get(KUBEADM).kubernetes.bootstrap;
  expect([targets[0].outcome, secrets.size]).toEqual(["kept", left]);
  secrets.clear();
});
