import { isoTime } from "../clock.ts";
import type { Proposal } from "../records/schedule.ts";
import { counted, someOf } from "../views/phrases.ts";
import { type ChatMessage, compose } from "./message.ts";
import { deadlineOf } from "./operation-message.ts";

/** A schedule that waits for a second person. */
export function proposalMessage(name: string, proposal: Proposal): ChatMessage {
  const { cluster, pool, definition, savedBy, source, nodeCount, expiresAt } = proposal;
  return compose("warning", `schedule ${name}: awaiting-approval`, [
    `For ${cluster.name}/${pool.name}, saved by ${savedBy.name} (${source})`,
    `A firing can come to ${counted(nodeCount, "node")}. It needs a second person by ${deadlineOf(isoTime(expiresAt))}.`,
    definition.standby && `⚠ It erases disks of its standby machines: ${someOf(definition.standby)}`,
    `To decide, run: muster schedule approve ${name}, or muster schedule reject ${name}`,
    ...definition.rules.map(({ cron, size }) => `• size ${size} at ${cron} (${definition.timezone})`),
  ]);
}
