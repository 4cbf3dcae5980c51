import { z } from "zod";
import { LostReply, type Received, type Reply } from "./http.ts";
import type { Agenda } from "./model/agenda.ts";
import type { Random } from "./model/random.ts";
import type { Wire, WireFault } from "./plugin.ts";

const share = z.number().min(0).max(1).default(0);
export const faultsSchema = z.strictObject({ throttle: share, serverError: share, lostReply: share });

export type Fault = WireFault | "lostReply";

const SHARE_OF_LOST_REPLIES_THAT_TIME_OUT = 1 / 3;

/** Stands between a client and the clouds: counts each call, and throttles it, fails it or loses its reply. */
export class Network {
  shares = faultsSchema.parse({});
  /** Calls a second for each account, with a burst of one second's worth. */
  rateLimit: number | undefined;
  calls = 0;
  throttledCalls = 0;
  readonly callsByAction: Record<string, number> = Object.create(null);
  readonly lastCalls = new Map<string, Received>();
  readonly #aimed = new Map<string, { fault: Fault; times: number }[]>();
  readonly #buckets = new Map<string, { calls: number; at: number }>();
  readonly #agenda: Agenda;
  readonly #random: Random;

  constructor(agenda: Agenda, random: Random) {
    this.#agenda = agenda;
    this.#random = random;
  }

  aim(action: string, fault: Fault, times: number): void {
    this.#aimed.set(action, [...(this.#aimed.get(action) ?? []), { fault, times }]);
  }

  call(account: string, wire: Wire, request: Received): Reply {
    const action = wire.action(request);
    this.calls++;
    this.lastCalls.set(action, request);
    this.callsByAction[action] = (this.callsByAction[action] ?? 0) + 1;

    const fault = this.#isOverLimit(account) ? "throttle" : (this.#takeAimed(action) ?? this.#draw());
    if (fault === "throttle") this.throttledCalls++;
    if (fault === "throttle" || fault === "serverError") return wire.fault(fault, request);
    const reply = wire.handle(request);
    if (reply.status === 429) this.throttledCalls++;
    if (fault === "lostReply") throw new LostReply(`The reply to ${action} was lost`);
    return fault === "timeout" ? wire.fault(fault, request) : reply;
  }

  #takeAimed(action: string): Fault | undefined {
    const aimed = this.#aimed.get(action)?.find(({ times }) => times > 0);
    if (aimed) aimed.times--;
    return aimed?.fault;
  }

  #draw(): Fault | undefined {
    const { throttle, serverError, lostReply } = this.shares;
    const draw = this.#random.fraction(`fault/${this.calls}`);
    if (draw < throttle) return "throttle";
    if (draw < throttle + serverError) return "serverError";
    if (draw >= throttle + serverError + lostReply) return undefined;
    const timesOut = this.#random.fraction(`loss/${this.calls}`) < SHARE_OF_LOST_REPLIES_THAT_TIME_OUT;
    return timesOut ? "timeout" : "lostReply";
  }

  #isOverLimit(account: string): boolean {
    if (this.rateLimit === undefined) return false;
    const { now } = this.#agenda;
    const burst = Math.max(1, this.rateLimit);
    const bucket = this.#buckets.get(account) ?? { calls: burst, at: now };
    const calls = Math.min(burst, bucket.calls + ((now - bucket.at) / this.#agenda.span(1)) * this.rateLimit);
    this.#buckets.set(account, { calls: calls < 1 ? calls : calls - 1, at: now });
    return calls < 1;
  }
}
