import { z } from "zod";
import { duration } from "../input/duration.ts";
import { cloudId, fields, flag, name, oneOf, wholeNumber } from "../input/fields.ts";
import { LabelKey } from "../labels.ts";
import { QUANTITY } from "../quantity.ts";
import { consents, hostKeys, kubernetesConfig, MAX_TARGETS, MAX_TIMEOUT_MINUTES } from "./shared.ts";

const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;
export const SECRET_HASH = /^sha256:[0-9a-f]{64}$/;

export const script = z
  .string()
  .max(32_768, { error: "must be at most 32 KiB", abort: true })
  // `base64` wraps its output at 76 columns.
  .overwrite((text) => text.replaceAll(/\s*\n\s*/g, "").trim())
  .refine(
    (text) => BASE64.test(text) || SECRET_HASH.test(text),
    "must be Base64; encode it with `base64 script.sh`, or name its file with --script-file",
  );

const quantity = z.preprocess(
  (input) => (typeof input === "number" ? String(input) : input),
  z.string().max(32).regex(QUANTITY, "must be a Kubernetes quantity, such as 8, 500m or 64Gi"),
);

const allocatable = z
  .record(LabelKey, quantity)
  .refine((resources) => Object.keys(resources).length <= 20, "must name at most 20 resources");

export const readyWhen = fields({ allocatable })
  .optional()
  .describe("The node is held until it offers at least this much.");

/** What every request that brings a machine into a pool may say about it. */
export const joinSettings = {
  ...consents,
  hostKeys,
  keepInstanceName: flag.default(false).describe("Keep the machine's name, where the cloud would rename it."),
  imageId: cloudId.optional().describe("The image to install, where the pool honours one."),
  initializeScript: script.optional().describe("Base64. Stored as a secret, and shown only as its hash."),
  keyPair: name.optional().describe("The key pair for logging in, in place of the cluster's."),
  additionalContainerStorageEnabled: flag.optional().describe("Put container data on containerStoragePath."),
  containerStoragePath: z
    .string()
    .trim()
    .regex(/^\/dev\/[\w./:-]{1,200}$/, "must be a device, such as /dev/vdb")
    .optional()
    .describe("A device, such as /dev/vdb, that is formatted for container data."),
  kubernetesConfig,
  readyWhen,
  canary: wholeNumber(0, MAX_TARGETS).optional().describe("This many go first. By default 1 above ten machines."),
  maxFailures: wholeNumber(0, MAX_TARGETS).optional().describe("No further wave is attached past this."),
  timeoutMinutes: duration("minutes", 1, MAX_TIMEOUT_MINUTES).default(30).describe("For each node, from its attach."),
  onFailure: oneOf("rollback", "rollback-all", "keep")
    .default("rollback")
    .describe(
      "rollback detaches the machines that fail, and keep leaves them cordoned. rollback-all opens none until all are ready.",
    ),
};
export type JoinSettings = z.infer<z.ZodObject<typeof joinSettings>>;

const CANARY_ABOVE = 10;

export function canaryFor(asked: number | undefined, machines: number): number {
  return asked ?? (machines > CANARY_ABOVE ? 1 : 0);
}

export function checkStorage(settings: Partial<JoinSettings>, context: z.RefinementCtx): void {
  const isEnabled = settings.additionalContainerStorageEnabled === true;
  if (isEnabled === (settings.containerStoragePath !== undefined)) return;
  const message = isEnabled
    ? "is required when additionalContainerStorageEnabled is true"
    : "would be ignored; set additionalContainerStorageEnabled to true, or leave it out";
  context.addIssue({ code: "custom", path: ["containerStoragePath"], message });
}

export const nodePoolId = name.optional().describe("The pool's id or name. Left out: the default pool.");
