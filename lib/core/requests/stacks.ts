import { z } from "zod";
import { configName } from "../config/accounts.ts";
import { anyCase, despiteFaults, fields, flag, isRecord, knownFields, name, oneOf } from "../input/fields.ts";
import { listOf } from "../labels.ts";
import { MAX_RESOURCES } from "../resources/graph.ts";
import { consents, drain, planDigest } from "./shared.ts";

/** What an operation's request has in place of its template, parameters and outside ids. */
export const BLUEPRINT_REFERENCE = /^blueprint:[0-9a-f]{64}$/;

export const stackName = configName.describe("The name under which Muster remembers what a template made.");

const template = z.preprocess(
  (input) => (isRecord(input) ? JSON.stringify(input) : input),
  z.string({ error: "must be the text of a Pulumi YAML, ROS or AOS template" }),
);

const apply = knownFields({
  kind: oneOf("apply"),
  stack: stackName,
  account: configName,
  template: template.describe("The file's text. It is never recorded: an operation shows what it was read into."),
  parameters: z.record(z.string(), z.unknown()).optional().describe("Never recorded as they are."),
  existing: z.record(z.string(), z.unknown()).optional().describe("Ids and attributes of resources that exist."),
  skip: listOf(name, MAX_RESOURCES).optional().describe("Resources to leave out."),
  prune: flag.default(false).describe("Remove what the stack has and the template no longer does."),
  onFailure: oneOf("rollback", "keep").optional().describe("Left out: as the template says, or else rollback."),
  ...consents,
  drain,
  planDigest,
});

function refuseLateInputs(request: Partial<z.infer<typeof apply>>, context: z.RefinementCtx): void {
  if (!BLUEPRINT_REFERENCE.test(String(request.template))) return;
  for (const field of ["parameters", "existing", "skip"] as const) {
    const message = "would be ignored, since that template has been read already; send its text";
    if (request[field] !== undefined) context.addIssue({ code: "custom", path: [field], message });
  }
}

export const ApplyRequest = anyCase(apply.superRefine(refuseLateInputs, despiteFaults));
export type ApplyRequest = z.infer<typeof ApplyRequest>;

export const DestroyRequest = fields({ kind: oneOf("destroy"), stack: stackName, ...consents, drain, planDigest });
export type DestroyRequest = z.infer<typeof DestroyRequest>;

export type StackRequest = ApplyRequest | DestroyRequest;
