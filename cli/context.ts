import type { EventEmitter } from "node:events";
import type { Readable } from "node:stream";
import { isUnencrypted } from "../lib/client/connection.ts";
import { type ClientOptions, MusterClient } from "../lib/client/index.ts";
import { type ExitCode, UsageError } from "./exit.ts";
import { fetchThroughProxy } from "./fetch.ts";
import { type OutputStream, Screen } from "./output/screen.ts";
import { tokenFrom } from "./sign-in.ts";

/** What the CLI takes from its process. */
export interface Host {
  env: NodeJS.ProcessEnv;
  stdin: Readable & { isTTY?: boolean };
  stdout: OutputStream;
  stderr: OutputStream;
  /** Emits SIGINT, SIGTERM and SIGHUP. */
  signals: EventEmitter;
  /** The folder that the build wrote. */
  distribution: string;
  fetch?: ClientOptions["fetch"];
}

/** All that a command may touch. */
export class Context {
  readonly out: Screen;
  readonly err: Screen;
  exitCode: ExitCode = 0;

  constructor(readonly host: Host) {
    this.out = new Screen(host.stdout, host.env);
    this.err = new Screen(host.stderr, host.env);
  }

  /** Where text for people goes. With `--json`, standard output is for the JSON alone. */
  screen(options: { json?: boolean }): Screen {
    return options.json ? this.err : this.out;
  }

  client(): MusterClient {
    const url = this.host.env.MUSTER_URL?.trim();
    if (!url) {
      throw new UsageError(
        "MUSTER_URL is not set. Set it to the service's address, and MUSTER_TOKEN to your token.\n" +
          "For a `muster serve` on this machine, run: export MUSTER_URL=http://127.0.0.1:8080\n" +
          "To try Muster without a cloud account, run: muster serve --demo",
      );
    }
    if (!/^https?:\/\/[^@?#]+$/i.test(url) || !URL.canParse(url)) {
      throw new UsageError("MUSTER_URL must be the service's address alone, such as http://127.0.0.1:8080");
    }
    const allowHttp = this.host.env.MUSTER_ALLOW_HTTP?.trim() === "1";
    if (isUnencrypted(url) && !allowHttp) {
      throw new UsageError(
        "MUSTER_URL is plain HTTP, so anybody on the way could read your token. Nothing was sent.\n" +
          "Use https://, or set MUSTER_ALLOW_HTTP=1 if you trust that network.",
      );
    }
    const { env, fetch = fetchThroughProxy } = this.host;
    return new MusterClient({ url, token: tokenFrom(env), allowHttp, fetch });
  }

  /** While the work runs, the first Ctrl-C or SIGTERM aborts its signal. A second one ends the process. */
  async interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signals } = this.host;
    const controller = new AbortController();
    const release = (): void => void signals.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    const interrupt = (): void => {
      controller.abort();
      // Not at once: the handler that restores the cursor ends the process if it finds itself alone.
      setImmediate(release);
    };
    signals.on("SIGINT", interrupt).on("SIGTERM", interrupt);
    try {
      return await work(controller.signal);
    } finally {
      release();
    }
  }
}
