import { z } from "zod";
import type { Graph, Resource, TemplateFormat, TemplateWarning } from "./graph.ts";

/** What only the caller or the cloud knows. Give what is at hand; `needs.context` names what else the template uses. */
export const TemplateContext = z
  .object({
    stackName: z.string(),
    /** Names are made from it, so it must stay the same for as long as the stack lives. */
    stackId: z.string(),
    region: z.string(),
    /** The region's zone ids, in any order. */
    zones: z.array(z.string()),
    /** The acting identity: ALIYUN::AccountId, HuaweiCloud.UserId. */
    accountId: z.string(),
    /** The account that owns it: ALIYUN::TenantId, HuaweiCloud.DomainId. */
    tenantId: z.string(),
    resourceGroupId: z.string(),
    projectId: z.string(),
  })
  .partial();
export type TemplateContext = z.infer<typeof TemplateContext>;

export interface TemplateInputs {
  /** Text, or JSON data for a list or a map. */
  parameters?: Record<string, unknown>;
  /**
   * `NAME` to an id, `NAME.Attribute` to a value, or `NAME` to a map of attributes and `id`. A node or a node group is
   * adopted by its import id. Any other resource is used as it is, and never changed or deleted.
   */
  existing?: Record<string, unknown>;
  skip?: string[];
  context?: TemplateContext;
}

export const NeededParameter = z.object({
  name: z.string(),
  /** As the template spells it. */
  type: z.string(),
  description: z.string().optional(),
  isSecret: z.boolean(),
  allowedValues: z.array(z.string()).optional(),
  /** ROS's AssociationProperty. The filters are its metadata, less those that wait for another parameter. */
  lookUp: z.object({ property: z.string(), filters: z.record(z.string(), z.string()) }).optional(),
});
export type NeededParameter = z.infer<typeof NeededParameter>;

export const NeededResource = z.object({
  name: z.string(),
  declaredType: z.string(),
  /** The keys of `existing` that other resources wait for. With none, `skip` will do as well. */
  keys: z.array(z.string()),
});
export type NeededResource = z.infer<typeof NeededResource>;

export const Needs = z.object({
  parameters: z.array(NeededParameter),
  resources: z.array(NeededResource),
  context: z.array(TemplateContext.keyof()),
});
export type Needs = z.infer<typeof Needs>;

/** A template with no faults. Meeting its needs may reveal others, behind a condition: read until there is a graph. */
export interface Reading {
  format: TemplateFormat;
  resources: Pick<Resource, "name" | "type" | "declaredType">[];
  warnings: TemplateWarning[];
  needs: Needs;
  /** There exactly when nothing is needed. */
  graph?: Graph;
  /** For the secret store: each secret that the graph refers to, by its `secretHash`. */
  secrets: Map<string, string>;
}
