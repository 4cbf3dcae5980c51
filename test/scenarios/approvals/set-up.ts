import { secretHash } from "../../../lib/core/hash.ts";
import type { Harness } from "../../support/harness.ts";
import { start } from "../../support/scenario.ts";

const TOKENS = [
  { name: "laptop", person: "on-call" },
  { name: "script", person: "On-Call" },
].map((token) => ({ ...token, role: "operator", clusters: "all", hash: secretHash(token.name) }));

export function startWithRules(...approvals: object[]) {
  return start({
    config(config) {
      config.tokens.push(...TOKENS);
      config.approvals = approvals;
    },
  });
}

export function decide(muster: Harness, verb: string, { id }: { id: string }, token = "operator", body?: object) {
  return muster.call("POST", `/v1/operations/${id}/${verb}`, body, { token });
}
