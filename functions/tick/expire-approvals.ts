import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { OPEN, operations } from "../../lib/core/records/operation.ts";
import { expireIfOverdue } from "../../lib/operations/approvals/turn-down.ts";
import { eachDue } from "./each-due.ts";

export function expireApprovals(deps: Dependencies): Promise<void> {
  return eachDue(deps, operations, { partition: OPEN }, (operation) => expireIfOverdue(deps, operation));
}
