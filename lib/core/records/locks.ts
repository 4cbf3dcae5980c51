import { z } from "zod";
import type { Collection } from "../ports/store.ts";

/**
 * Points at the operation that last took the machine. It is held for as long as that operation's target is pending
 * or needs attention, so the write that settles a target also frees it, and no crash can part the two.
 */
const InstanceLock = z.object({ machine: z.string(), operationId: z.string() });

export const instanceLocks: Collection<z.infer<typeof InstanceLock>> = {
  name: "instance-lock",
  format: 1,
  schema: InstanceLock,
  key: ({ machine }) => ({ partition: machine, sort: "-" }),
};

/** One operation's claim on a pool. It is held until that operation ends. */
export const PoolLock = z.object({ pool: z.string(), mode: z.enum(["shared", "exclusive"]), operationId: z.string() });
export type PoolLock = z.infer<typeof PoolLock>;

export const poolLocks: Collection<PoolLock> = {
  name: "pool-lock",
  format: 1,
  schema: PoolLock,
  key: ({ pool, mode, operationId }) => ({ partition: pool, sort: `${mode} ${operationId}` }),
};
