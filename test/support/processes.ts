import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { parse } from "dotenv";
import YAML from "yaml";
import { MusterClient } from "../../lib/client/index.ts";
import { secretHash } from "../../lib/core/hash.ts";
import type { Behaviour, State } from "../../simulator/index.ts";

/** The check of the package names the copy that it has installed. */
const CLI = resolve(process.env.MUSTER_TEST_CLI ?? "dist/cli.js");

export const PATIENTLY = { timeout: 60_000, interval: 25 };

/** The built CLI as a child process, with its output so far. */
export class MusterProcess {
  stdout = "";
  stderr = "";
  readonly child: ChildProcess;
  readonly ended: Promise<{ exitCode: number | null; stdout: string; stderr: string }>;

  constructor(words: string[], env: Record<string, string> = {}) {
    this.child = spawn(process.execPath, [CLI, ...words], { env, stdio: ["ignore", "pipe", "pipe"] });
    for (const name of ["stdout", "stderr"] as const) {
      this.child[name]?.setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    this.ended = once(this.child, "close").then(([exitCode]) => ({
      exitCode,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }

  /** Waits for standard output to match, and returns the first group. */
  async says(pattern: RegExp): Promise<string> {
    const deadline = Date.now() + PATIENTLY.timeout;
    do {
      const match = pattern.exec(this.stdout);
      if (match) return match[1] ?? match[0];
      await pause(PATIENTLY.interval);
    } while (Date.now() < deadline);
    throw new Error(`No ${pattern} in:\n${this.stdout}\n${this.stderr}`);
  }

  stop(signal: NodeJS.Signals = "SIGTERM") {
    this.child.kill(signal);
    return this.ended;
  }
}

/** `muster simulate` in a temporary folder, and any number of services and commands against it. */
export async function startSimulatedSite(speed: number) {
  const folder = await mkdtemp(join(tmpdir(), "muster-site-"));
  const processes: MusterProcess[] = [];
  const env: Record<string, string> = {};
  const start = (...words: string[]) => {
    const started = new MusterProcess(words, env);
    processes.push(started);
    return started;
  };

  const simulator = start("simulate", "--dir", folder, "--port", "0", "--speed", `${speed}`);
  const origin = await simulator.says(/listening on (\S+)\n/);
  const token = parse(await readFile(join(folder, ".env"))).MUSTER_TOKEN ?? "";
  env.MUSTER_TOKEN = token;

  const startService = (dataFolder = "data", port = "0") =>
    start(
      "serve",
      "--config",
      join(folder, "muster.yaml"),
      "--data-dir",
      join(folder, dataFolder),
      "--port",
      port,
      "--speed",
      `${speed}`,
    );
  const control = async (route: string, body?: object) =>
    (await fetch(`${origin}/sim/${route}`, { method: body ? "POST" : "GET", body: JSON.stringify(body) })).json();

  return {
    folder,
    token,
    start,
    startService,
    control,
    /** Runs a command, written with single spaces, to its end. */
    run: (line: string) => start(...line.split(" ")).ended,

    /** Starts a service, and points later commands at it. */
    async serve(dataFolder?: string, port?: string) {
      const service = startService(dataFolder, port);
      const url = await service.says(/listening on (\S+)\n/);
      env.MUSTER_URL = url;
      return { service, url, client: new MusterClient({ url, token }) };
    },

    /** Adds tokens, each of which reads `muster_demo_NAME`, and approval rules. They count from the next `serve`. */
    async grant(tokens: { name: string; role: string; person?: string }[], approvals: object[]) {
      const path = join(folder, "muster.yaml");
      const config = YAML.parse(await readFile(path, "utf8"));
      for (const each of tokens)
        config.tokens.push({ ...each, hash: secretHash(`muster_demo_${each.name}`), clusters: "all" });
      await writeFile(path, YAML.stringify({ ...config, approvals }));
    },

    async addMachine(behaviour: Behaviour = "healthy", cluster = "vke-demo"): Promise<string> {
      return ((await control("instances", { cluster, count: 1, behaviour })) as { ids: [string] }).ids[0];
    },

    machine: async (id: string) => ((await control("state")) as State).instances.find((instance) => instance.id === id),

    async stop() {
      await Promise.all(processes.map((each) => each.stop("SIGKILL")));
      await rm(folder, { recursive: true, force: true });
    },
  };
}

export type SimulatedSite = Awaited<ReturnType<typeof startSimulatedSite>>;
