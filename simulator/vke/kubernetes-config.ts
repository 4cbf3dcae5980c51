import { z } from "zod";
import { EFFECTS, isKey, isValue } from "../kubernetes/validation.ts";
import type { NodeSettings } from "../model/types.ts";
import { Refusal } from "./errors.ts";

const MOST_SCRIPT_BYTES = 8 * 1024;

const pair = { Key: z.string().max(82).refine(isKey), Value: z.string().refine(isValue).default("") };

export const kubernetesConfigSchema = z.object({
  Labels: z.array(z.object(pair)).max(20).nullish(),
  Taints: z
    .array(z.object({ ...pair, Effect: z.enum(EFFECTS).default("NoSchedule") }))
    .max(20)
    .nullish(),
  Cordon: z.boolean().optional(),
  AutoSyncDisabled: z.boolean().optional(),
});

export const scripts = { InitializeScript: z.base64().optional(), PreScript: z.base64().optional() };

export function checkScripts({ InitializeScript = "", PreScript = "" }): void {
  if (InitializeScript.length + PreScript.length <= MOST_SCRIPT_BYTES) return;
  throw new Refusal(400, "LimitExceeded.ScriptLength", "The scripts are longer than 8 KB together.");
}

/** What is sent replaces what was there; nothing is merged. */
export function replaceSettings(old: NodeSettings, sent: z.output<typeof kubernetesConfigSchema> = {}): NodeSettings {
  return {
    labels: sent.Labels ? Object.fromEntries(sent.Labels.map(({ Key, Value }) => [Key, Value])) : old.labels,
    taints: sent.Taints?.map(({ Key, Value, Effect }) => ({ key: Key, value: Value, effect: Effect })) ?? old.taints,
    cordon: sent.Cordon ?? old.cordon,
  };
}

export function describeSettings({ labels, taints, cordon }: NodeSettings): object {
  return {
    Labels: Object.entries(labels).map(([Key, Value]) => ({ Key, Value })),
    Taints: taints.map(({ key, value = "", effect }) => ({ Key: key, Value: value, Effect: effect })),
    Cordon: cordon,
  };
}
