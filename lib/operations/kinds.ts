import type { Kind, Request, RequestOf } from "../core/requests/request.ts";
import { configureRules } from "./configure/rules.ts";
import { joinRules } from "./join/rules.ts";
import type { KindRules } from "./kind-rules.ts";
import { moveRules } from "./move/rules.ts";
import { removeRules } from "./remove/rules.ts";
import { scaleRules } from "./scale/rules.ts";
import { applyRules, destroyRules } from "./stacks/rules.ts";

const RULES: { [K in Kind]: KindRules<RequestOf<K>> } = {
  join: joinRules,
  remove: removeRules,
  configure: configureRules,
  move: moveRules,
  scale: scaleRules,
  apply: applyRules,
  destroy: destroyRules,
};

export function rulesOf({ kind }: Request): KindRules<Request> {
  return RULES[kind];
}
