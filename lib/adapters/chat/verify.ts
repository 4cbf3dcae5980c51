import { timingSafeEqual } from "node:crypto";
import type { z } from "zod";
import { isLoopback } from "../../core/config/accounts.ts";
import { Problem } from "../../core/errors.ts";

/** The one answer to everything unsigned, so that it says nothing about what was wrong. */
export function unsigned(): Problem {
  return new Problem(401, "bad-signature", "The request's signature is missing, wrong or too old.");
}

export function isSameSecret(presented: string | null | undefined, expected: string): boolean {
  const [one, other] = [Buffer.from(presented ?? ""), Buffer.from(expected)];
  return one.length === other.length && timingSafeEqual(one, other);
}

/** In real time at any speed, since the platform's clock is real. A moment that is not a number is not within it. */
export function isWithin(seconds: number, moment: number, now: number): boolean {
  return Math.abs(now - moment) <= seconds * 1000;
}

export function readPayload<Schema extends z.ZodType>(schema: Schema, data: unknown): z.output<Schema> {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const where = result.error.issues[0]?.path.join(".") || "the top";
  throw new Problem(400, "unreadable", `The body is not what this platform sends, at ${where}.`);
}

/** A loopback host that is listed without a port stands for all its ports. */
export function requireReplyHost(url: string, hosts: string[]): string {
  const { protocol, host, hostname, username, password } = URL.canParse(url) ? new URL(url) : new URL("about:blank");
  const isListed = isLoopback(url)
    ? /^https?:$/.test(protocol) && (hosts.includes(host) || hosts.includes(hostname))
    : protocol === "https:" && hosts.includes(host);
  if (isListed && !username && !password) return url;
  throw new Problem(400, "reply-host-refused", "The reply URL is not on one of this platform's replyHosts.");
}
