import type { IChainable } from "aws-cdk-lib/aws-stepfunctions";
import type { WorkflowName } from "../lib/core/workflow.ts";
import { announce } from "./announce.ts";
import { apply } from "./apply.ts";
import { chat } from "./chat.ts";
import { configure } from "./configure.ts";
import { destroy } from "./destroy.ts";
import { join } from "./join.ts";
import { move } from "./move.ts";
import type { Kit } from "./parts/kit.ts";
import { remove } from "./remove.ts";
import { scale } from "./scale.ts";
import { scaleGroup } from "./scale-group.ts";

const DEFINITIONS: Record<WorkflowName, (kit: Kit) => IChainable> = {
  join,
  remove,
  configure,
  move,
  scale,
  scaleGroup,
  apply,
  destroy,
  announce,
  chat,
};

/** State names are construct ids, so each workflow needs a scope of its own. */
export function defineWorkflow(name: WorkflowName, scope: Kit["scope"], handlerOf: Kit["handlerOf"]): IChainable {
  return DEFINITIONS[name]({ scope, handlerOf });
}
