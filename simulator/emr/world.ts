import { z } from "zod";

export const MOST_NODES = 1000;

const name = z.string().min(1).max(128);
export const groupTypeSchema = z.enum(["MASTER", "CORE", "TASK"]);
export const chargeTypeSchema = z.enum(["POST", "PRE"]);

export const groupSchema = z.strictObject({
  name,
  id: name.optional(),
  type: groupTypeSchema.default("TASK"),
  size: z.int().min(0).max(MOST_NODES).default(0),
  chargeType: chargeTypeSchema.default("POST"),
  /** How many more nodes it can get. Past that, a scale-out ends RUNNING without them. */
  supply: z.int().min(0).optional(),
  /** What a scale comes to: `stuck` never ends, and `ignores` ends RUNNING with the nodes that it had. */
  behaviour: z.enum(["healthy", "stuck", "ignores"]).default("healthy"),
});

export const emrClusterSchema = z.strictObject({
  id: name,
  name: name.optional(),
  version: name.default("3.13.0"),
  chargeType: chargeTypeSchema.default("POST"),
  state: name.default("RUNNING"),
  subnet: name.default("subnet-demo"),
  /** Beside `master`, `core` and `task`. One of the same name takes its place. */
  groups: z.array(groupSchema).default([]),
});

export type GroupSpec = z.output<typeof groupSchema>;
export type EmrClusterSpec = z.output<typeof emrClusterSchema>;

export const EMR_DEMO = { emrClusters: [{ id: "emr-demo" }] };
