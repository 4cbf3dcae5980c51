import { inParallel } from "../../lib/core/batches.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { tendChat } from "../chat/tend.ts";
import { expireOperations } from "./expire.ts";
import { expireApprovals } from "./expire-approvals.ts";
import { fireSchedules } from "./fire-schedules.ts";
import { holdLateNodes } from "./hold-late-nodes.ts";
import { recoverOperations } from "./recover.ts";

const DUTIES = [fireSchedules, recoverOperations, holdLateNodes, expireApprovals, expireOperations, tendChat];

/** Runs once a minute. Every duty is safe to run twice, and at the same time as itself. */
export async function tick(deps: Dependencies): Promise<void> {
  await inParallel(DUTIES, (duty) => duty(deps));
  deps.log.info("tick finished");
}
