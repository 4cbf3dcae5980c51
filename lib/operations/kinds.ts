import { Problem } from "../core/errors.ts";
import type { Kind, Request, RequestOf } from "../core/requests/request.ts";
import { joinRules } from "./join/rules.ts";
import type { KindRules } from "./kind-rules.ts";

const RULES: { [K in Kind]?: KindRules<RequestOf<K>> } = {
  join: joinRules,
};

export function rulesOf({ kind }: Request): KindRules<Request> {
  const rules = RULES[kind];
  if (!rules) throw new Problem(422, "invalid", `This version of Muster cannot run a ${kind} request.`);
  return rules;
}
