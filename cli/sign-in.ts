import { z } from "zod";
import { type ClientOptions, MusterError } from "../lib/client/index.ts";
import { parseJson } from "../lib/core/input/parse.ts";
import { UsageError } from "./exit.ts";
import { fetchThroughProxy } from "./fetch.ts";

const DEFAULT_AUDIENCE = "muster";
/** GitHub's tokens last minutes, and a command may follow an operation for hours. */
const RENEW_AFTER_MS = 60_000;
const TIMEOUT_MS = 20_000;

const Issued = z.object({ value: z.string().regex(/^[\w.-]+$/) });

/** Asks the runner for the job's OIDC token, as GitHub's own toolkit does. */
function gitHubTokens(requestUrl: string, requestToken: string, audience: string): () => Promise<string> {
  const url = new URL(requestUrl);
  url.searchParams.set("audience", audience);
  let latest: { token: string; until: number } | undefined;
  return async () => {
    if (latest && Date.now() < latest.until) return latest.token;
    const init = { headers: { authorization: `Bearer ${requestToken}` }, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetchThroughProxy(url.href, init).catch(() => undefined);
    const token = Issued.safeParse(parseJson((await response?.text()) ?? "")).data?.value;
    if (token === undefined) {
      const cause = response ? `HTTP ${response.status}` : "no answer";
      throw new MusterError("no-id-token", `GitHub gave this job no OIDC token (${cause})`, {
        status: response?.status,
      });
    }
    latest = { token, until: Date.now() + RENEW_AFTER_MS };
    return token;
  };
}

function howToGetToken({ GITHUB_ACTIONS, GITLAB_CI }: NodeJS.ProcessEnv): string {
  if (GITHUB_ACTIONS)
    return "To sign in with OIDC, give the job `permissions: {id-token: write}`. A fork's pull request gets none.";
  if (GITLAB_CI)
    return `To sign in with OIDC, give the job \`id_tokens: {MUSTER_ID_TOKEN: {aud: ${DEFAULT_AUDIENCE}}}\`.`;
  return "`muster init` printed the first one. To make another, run: muster token create NAME";
}

/** `MUSTER_TOKEN`, or else the OIDC token of the CI job that this runs in. */
export function tokenFrom(env: NodeJS.ProcessEnv): ClientOptions["token"] {
  for (const name of ["MUSTER_TOKEN", "MUSTER_ID_TOKEN"]) {
    const token = env[name]?.trim();
    if (token && !/^[\x21-\x7e]+$/.test(token)) throw new UsageError(`${name} holds a space or a stray character.`);
    if (token) return token;
  }
  const { ACTIONS_ID_TOKEN_REQUEST_URL: url = "", ACTIONS_ID_TOKEN_REQUEST_TOKEN: requestToken } = env;
  if (URL.canParse(url) && requestToken)
    return gitHubTokens(url, requestToken, env.MUSTER_AUDIENCE?.trim() || DEFAULT_AUDIENCE);
  throw new UsageError(`MUSTER_TOKEN is not set. ${howToGetToken(env)}`);
}
