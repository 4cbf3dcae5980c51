import type { Actor } from "../../lib/core/config/tokens.ts";
import { Problem } from "../../lib/core/errors.ts";
import { secretHash } from "../../lib/core/hash.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { requireActive } from "../../lib/operations/tokens.ts";

/** Hashes are compared, so the time that it takes says nothing about a token. */
export async function authenticate(deps: Dependencies, authorization: string | undefined): Promise<Actor> {
  const presented = /^Bearer +(\S+)$/i.exec(authorization?.trim() ?? "")?.[1];
  if (presented === undefined)
    throw new Problem(401, "unauthenticated", "Send a token, as `Authorization: Bearer TOKEN`.");
  const hash = secretHash(presented);
  const token = deps.config.tokens.find((known) => known.hash === hash);
  if (!token) throw new Problem(401, "unauthenticated", "That token is not in Muster's config.");
  await requireActive(deps, token, 401);
  const { name, role, clusters, person } = token;
  return { name, role, clusters, person };
}
