import { CONSENT_FLAGS, DRAIN_FLAGS, PLAN_DIGEST_FLAG, switchFlag, valueFlag } from "./flags.ts";
import type { RequestCommand, Setting } from "./grammar.ts";
import { badCommand } from "./words.ts";

// These are not in the table that chat shares: a template comes from a file.

const removalFlags = [
  ...Object.values(CONSENT_FLAGS),
  ...DRAIN_FLAGS,
  switchFlag("allow-last-node", "drain.allowLastNode", "override only the guard on the last node"),
  PLAN_DIGEST_FLAG,
];

function stackWord([stack, extra]: string[]): Setting[] {
  if (extra !== undefined) throw badCommand(extra, "is one word too many; name one stack");
  return stack === undefined ? [] : [{ path: "stack", value: stack, origin: "STACK" }];
}

export const APPLY_COMMAND: RequestCommand = {
  name: "apply",
  kind: "apply",
  summary: "bring a stack in line with a Pulumi YAML, ROS or AOS template",
  usage: "-f FILE --stack NAME --account NAME",
  examples: [
    "-f cluster.yaml --stack shop --account ack --param ZoneId=cn-hangzhou-h",
    "-f nodes.yaml --stack ingest --account vke --prune --dry-run",
  ],
  flags: [
    valueFlag("stack", "NAME", "stack", "the name under which Muster remembers what the template made"),
    valueFlag("account", "NAME", "account", "an account in the config"),
    switchFlag("prune", "prune", "remove what the stack has and the template no longer does"),
    valueFlag("on-failure", "MODE", "onFailure", "rollback or keep (default: as the template says, or rollback)"),
    ...removalFlags,
  ],
  readWords: stackWord,
};

export const DESTROY_COMMAND: RequestCommand = {
  name: "destroy",
  kind: "destroy",
  summary: "delete all that a stack has, keeping the machines that you handed over",
  usage: "STACK",
  examples: ["shop", "shop --dry-run"],
  flags: removalFlags,
  readWords: stackWord,
};
