import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { MusterClient } from "../../lib/client/index.ts";
import { secretHash } from "../../lib/core/hash.ts";
import { MusterProcess } from "../support/processes.ts";
import { labFile, labPath, PASSPHRASE, SUDO_PASSWORD } from "./cluster.ts";

export interface ServiceOptions {
  /** Added to the cluster's `ssh` settings. They may name LOCKED_KEY, PASSPHRASE and SUDO_PASSWORD. */
  ssh?: object;
  /** Added to the cluster's settings. */
  cluster?: object;
  secrets?: Record<string, string>;
}

/** The built `muster serve`, with the lab's cluster as `metal` and its pools `workers` and `batch`. */
export class LabService {
  readonly folder = mkdtempSync(labPath("muster-"));
  /** What the CLI needs in its environment. */
  readonly env = { MUSTER_TOKEN: `muster_${randomUUID()}`, MUSTER_URL: "" };
  client: MusterClient;
  private readonly runs: MusterProcess[] = [];

  constructor(options: ServiceOptions = {}) {
    const metal = {
      type: "kubeadm",
      kubernetes: { kubeconfigSecret: "KUBECONFIG_TEXT" },
      ssh: { user: "root", keySecret: "SSH_KEY", knownHostsSecret: "KNOWN_HOSTS", ...options.ssh },
      eligible: { networks: ["10.77.0.0/24", "10.78.0.0/24"] },
      pools: { workers: { labels: { tier: "general" } }, batch: { labels: { tier: "batch" } } },
      ...options.cluster,
    };
    const tokens = [{ name: "lab", role: "admin", clusters: "all", hash: secretHash(this.env.MUSTER_TOKEN) }];
    writeFileSync(join(this.folder, "muster.yaml"), stringify({ clusters: { metal }, tokens }));

    const secrets = {
      KUBECONFIG_TEXT: readFileSync(process.env.KUBECONFIG, "utf8"),
      SSH_KEY: labFile("id"),
      KNOWN_HOSTS: labFile("known_hosts"),
      LOCKED_KEY: labFile("id-locked"),
      PASSPHRASE,
      SUDO_PASSWORD,
      ...options.secrets,
    };
    mkdirSync(join(this.folder, "data/secrets"), { recursive: true });
    for (const [name, value] of Object.entries(secrets)) {
      writeFileSync(join(this.folder, "data/secrets", name), value, { mode: 0o600 });
    }
  }

  /** Also starts it again after `kill`, on the same data folder. */
  async start() {
    const places = ["--config", join(this.folder, "muster.yaml"), "--data-dir", join(this.folder, "data")];
    const service = new MusterProcess(["serve", ...places, "--port", "0"]);
    this.runs.push(service);
    this.env.MUSTER_URL = await service.says(/listening on (\S+)\n/);
    this.client = new MusterClient({ url: this.env.MUSTER_URL, token: this.env.MUSTER_TOKEN });
    return this;
  }

  async kill() {
    await this.runs.at(-1)?.stop("SIGKILL");
  }

  /** How many of its runs ended without being killed. */
  get crashes() {
    return this.runs.filter(({ child }) => !child.killed && (child.exitCode ?? child.signalCode) !== null).length;
  }

  /** All that the service has printed, through every restart. */
  get log() {
    return this.runs.map(({ stdout, stderr }) => stdout + stderr).join("");
  }

  /** Runs the built CLI to its end. */
  cli(...words: string[]) {
    return new MusterProcess(words, this.env).ended;
  }

  /** Submits a request about `metal`, and returns its operation once that has ended. */
  async run(request: object) {
    const { id } = await this.client.submit({ clusterId: "metal", ...request });
    return this.client.wait(id);
  }
}
