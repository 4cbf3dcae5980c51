import type { Model } from "../model/model.ts";
import type { Machine } from "../model/types.ts";
import type { Scaler } from "./scaler.ts";
import type { Tasks } from "./tasks.ts";

/** What ACK's and ECS's actions share. */
export interface Backend {
  model: Model;
  tasks: Tasks;
  scaler: Scaler;
  /** When an attach last stopped each machine to replace its disk, and when it starts it again. */
  reinstalls: Map<Machine, { stoppedAt: number; startedAt: number }>;
}
