import { z } from "zod";
import { Planned } from "./expression.ts";
import { ResourceType } from "./types.ts";

// The graph of resources that a template of any format is read into. It is plain JSON and holds no secret.
//
//   readTemplate(text, inputs)          lib/templates: a Reading (reading.ts), with the graph once nothing is needed
//   RESOURCE_TYPES[type], SpecOf<type>  types.ts: the spec, the outputs, and what changes in place
//   evaluate(value, { output })         expression.ts: fills in known outputs; the result is still safe to store
//   secretsIn(value)                    expression.ts: the hashes to recall from the secret store
//   resolveSpec(type, spec, known)      resolve.ts: the typed spec for a driver, secrets included; never store it
//   changesBetween(type, old, new)      resolve.ts: the fields that differ, and whether each can change in place
//
// A spec in the graph already has its defaults and the shape of `SpecOf<type>`, except that a text may be an
// expression, as may any value that came from a secret. The template's text, its parameters and `existing` can hold
// secrets: record the graph in their place.

export const MAX_RESOURCES = 200;
/** Of one resource, or of all the outputs, as JSON. Each fits a store item several times over. */
export const MAX_ITEM_BYTES = 100 * 1024;

export const TemplateFormat = z.enum(["pulumi", "ros", "aos"]);
export type TemplateFormat = z.infer<typeof TemplateFormat>;

const named = {
  /** As in the template. A pool written inside its cluster is `CLUSTER/POOL`. */
  name: z.string(),
  /** The type as the template spells it. */
  declaredType: z.string(),
};

export const ManagedResource = z.object({
  ...named,
  type: ResourceType,
  spec: z.record(z.string(), Planned),
  /** Managed resources only, from references and from explicit ordering alike. */
  dependsOn: z.array(z.string()),
  /** `retain`: a destroy or a prune forgets it and leaves it in the cloud. `protect`: they are refused. */
  deletionPolicy: z.enum(["delete", "retain", "protect"]),
  /** Adopt the one with this id, and create none. */
  importId: z.string().optional(),
});
export type ManagedResource = z.infer<typeof ManagedResource>;

/** One that Muster never touches: of another type, or named in `existing` or `skip`. No expression refers to it. */
export const OtherResource = z.object({
  ...named,
  type: z.literal("other"),
  treatment: z.enum(["existing", "skipped"]),
});
export type OtherResource = z.infer<typeof OtherResource>;

export const Resource = z.discriminatedUnion("type", [ManagedResource, OtherResource]);
export type Resource = z.infer<typeof Resource>;

export const StackOutput = z.object({
  name: z.string(),
  description: z.string().optional(),
  value: Planned,
  /** It is, or is made from, a secret: its value belongs in the secret store. */
  isSecret: z.boolean(),
});
export type StackOutput = z.infer<typeof StackOutput>;

/** Each is left out where the template has no say in it. */
export const StackSettings = z.object({
  /** Keep what a failed apply created. */
  disableRollback: z.boolean().optional(),
  timeoutMinutes: z.number().optional(),
});
export type StackSettings = z.infer<typeof StackSettings>;

/** `path` reads like `line 12, column 7 (Resources.Shop.Properties.Name)`, as it does in a template's faults. */
export const TemplateWarning = z.object({ path: z.string(), message: z.string() });
export type TemplateWarning = z.infer<typeof TemplateWarning>;

export const Graph = z.object({
  format: TemplateFormat,
  /** Each comes after all that it depends on. */
  resources: z.array(Resource),
  outputs: z.array(StackOutput),
  settings: StackSettings,
  warnings: z.array(TemplateWarning),
});
export type Graph = z.infer<typeof Graph>;
