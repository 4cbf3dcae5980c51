import { isDeepStrictEqual } from "node:util";
import { Busy, type Failure, Unavailable } from "../../core/errors.ts";
import type { KubeadmContext } from "./context.ts";
import { deleteToken } from "./control-plane.ts";
import { hostFailure } from "./preflight.ts";
import { type Host, type HostRecord, hostRecords } from "./records.ts";

/** The host could not be asked, as opposed to the store or Kubernetes. */
export class HostTrouble extends Error {
  constructor(
    readonly failure: Failure,
    /** The command never left Muster. */
    readonly wasUnsent: boolean,
  ) {
    super(failure.message);
  }

  get isTransient(): boolean {
    return this.failure.code === "host-unreachable";
  }
}

export async function onHost<T>(call: Promise<T>): Promise<T> {
  try {
    return await call;
  } catch (error) {
    const failure = hostFailure(error);
    throw failure ? new HostTrouble(failure, error instanceof Busy || failure.code !== "host-unreachable") : error;
  }
}

/** A write shows that no other handler has moved the host on, but not for longer than this, in real time. */
const WRITE_LASTS_MS = 10_000;

/** One host's record, as last read or written. Each write throws `Conflict` if another handler wrote first. */
export class Progress {
  constructor(
    private readonly context: KubeadmContext,
    public host: Host,
  ) {}

  async note(changes: Partial<HostRecord>): Promise<void> {
    const known: Record<string, unknown> = this.host;
    if (Object.entries(changes).every(([field, value]) => isDeepStrictEqual(known[field], value))) return;
    const { store, clock } = this.context;
    const askedAt = clock.now();
    this.host = await store.replace(hostRecords, { ...this.host, ...changes });
    if (clock.now() - askedAt > WRITE_LASTS_MS) throw new Unavailable("The store answered too slowly");
  }

  enter(state: HostRecord["state"], changes: Partial<HostRecord> = {}): Promise<void> {
    const fresh = { since: this.context.clock.now(), reason: undefined, silentSince: undefined, isStarted: undefined };
    return this.note({ state, ...fresh, ...changes });
  }

  /** Returns for how many seconds the host has not answered. */
  async noteSilence({ message }: HostTrouble): Promise<number> {
    const { silentSince = this.context.clock.now() } = this.host;
    await this.note({ silentSince, reason: message });
    return this.context.clock.secondsSince(silentSince);
  }

  /** Each is struck off by itself, so that a flaky API server does not send the next try back to the first. */
  async deleteTokens(tokenIds = this.host.join?.tokenIds ?? []): Promise<void> {
    for (const id of tokenIds) {
      await deleteToken(this.context, id);
      const { join } = this.host;
      if (join) await this.note({ join: { ...join, tokenIds: join.tokenIds.filter((each) => each !== id) } });
    }
  }
}
