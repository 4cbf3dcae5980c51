import type { Announcement } from "../../lib/core/views/events.ts";
import type { Status } from "../../lib/core/views/operation.ts";

export function announcement(status: Status = "succeeded", cluster = "prod"): Announcement {
  const at = "2027-01-04T08:00:00.000Z";
  const operation = { id: "op", status, cluster, actor: "ci", request: {}, createdAt: at, warnings: [] };
  return { id: "op.2", sequence: 2, at, status, operation: { ...operation, kind: "join", source: "api" } };
}
