import type { Actor } from "../../lib/core/config/tokens.ts";
import { Problem } from "../../lib/core/errors.ts";
import { secretHash } from "../../lib/core/hash.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";

/** Hashes are compared, so the time that it takes says nothing about a token. */
export async function authenticate({ config, clock }: Dependencies, authorization: string | undefined): Promise<Actor> {
  const presented = /^Bearer +(\S+)$/i.exec(authorization?.trim() ?? "")?.[1];
  if (presented === undefined)
    throw new Problem(401, "unauthenticated", "Send a token, as `Authorization: Bearer TOKEN`.");
  const hash = secretHash(presented);
  const token = config.tokens.find((known) => known.hash === hash);
  if (!token) throw new Problem(401, "unauthenticated", "That token is not in Muster's config.");
  const { name, role, clusters, person, expiresAt } = token;
  if (expiresAt !== undefined && clock.hasPassed(Date.parse(expiresAt))) {
    throw new Problem(401, "token-expired", `The token ${name} expired on ${expiresAt}.`);
  }
  return { name, role, clusters, person };
}
