import { z } from "zod";
import { TemplateFormat } from "../resources/graph.ts";
import { Status } from "./operation.ts";

export const StackSummary = z
  .object({
    name: z.string(),
    account: z.string(),
    format: TemplateFormat.optional(),
    createdAt: z.iso.datetime(),
    appliedAt: z.iso.datetime().optional().describe("When an apply last brought every resource in line."),
    operation: z
      .object({ id: z.string(), kind: z.string(), status: Status })
      .optional()
      .describe("The last one to work on it, while that is on record."),
  })
  .meta({ id: "StackSummary" });
export type StackSummary = z.infer<typeof StackSummary>;

export const StackResourceView = z
  .object({
    name: z.string(),
    type: z.string().describe("As the template spells it."),
    id: z.string().optional(),
    state: z.enum(["creating", "updating", "ready"]).describe("How far Muster has got with it."),
    dependsOn: z.array(z.string()),
  })
  .meta({ id: "StackResource" });
export type StackResourceView = z.infer<typeof StackResourceView>;

export const StackView = StackSummary.extend({
  resources: z.array(StackResourceView),
  outputs: z.record(z.string(), z.unknown()).describe("A secret one is `{secretKey}`: where the secret store has it."),
}).meta({ id: "Stack" });
export type StackView = z.infer<typeof StackView>;
