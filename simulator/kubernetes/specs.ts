import { z } from "zod";
import { labelsSchema } from "./validation.ts";

const name = z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,198}[a-z0-9])?$/, "use lower-case letters, digits, - and .");

const tolerationSchema = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(["Equal", "Exists"]).optional(),
  value: z.string().optional(),
  effect: z.string().optional(),
});

export const podSchema = z.strictObject({
  name: name.optional(),
  namespace: name.default("default"),
  /** A Node's name. Without one, the pod waits for the scheduler, and a DaemonSet runs on every node. */
  node: z.string().optional(),
  owner: z.enum(["ReplicaSet", "StatefulSet", "DaemonSet", "Job", "mirror", "none"]).default("ReplicaSet"),
  labels: labelsSchema.default({}),
  nodeSelector: labelsSchema.optional(),
  tolerations: z.array(tolerationSchema).optional(),
  emptyDir: z.boolean().default(false),
  /** What the pod is once it has a node. */
  phase: z.enum(["Pending", "Running", "Succeeded", "Failed"]).default("Running"),
  ready: z.boolean().default(true),
  /** How long a replacement takes to become ready. */
  startSeconds: z.number().min(0).default(5),
  /** How long it lingers once deleted; `never` stands for a finalizer. */
  terminationSeconds: z.union([z.number().min(0), z.literal("never")]).default(5),
});

export const budgetSchema = z.strictObject({
  name,
  namespace: name.default("default"),
  selector: labelsSchema,
  minAvailable: z.int().min(0).optional(),
  maxUnavailable: z.int().min(0).optional(),
  /** How long until the disruption controller has seen it. */
  processingSeconds: z.number().min(0).default(0),
});

export type PodSpec = z.output<typeof podSchema>;
export type PodInput = z.input<typeof podSchema>;
export type BudgetSpec = z.output<typeof budgetSchema>;
export type BudgetInput = z.input<typeof budgetSchema>;
