import type { Access } from "../kubernetes/access.ts";
import type { Model } from "../model/model.ts";
import type { Machine } from "../model/types.ts";
import type { Networks } from "./network/networks.ts";
import type { Records } from "./provisioning/records.ts";
import type { Scaler } from "./scaler.ts";
import type { Tasks } from "./tasks.ts";

/** What ACK's and ECS's actions share. */
export interface Backend {
  model: Model;
  access: Access;
  networks: Networks;
  records: Records;
  tasks: Tasks;
  scaler: Scaler;
  /** When an attach last stopped each machine to replace its disk, and when it starts it again. */
  reinstalls: Map<Machine, { stoppedAt: number; startedAt: number }>;
}
