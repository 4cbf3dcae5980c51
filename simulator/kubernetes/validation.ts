import { z } from "zod";
import type { KubernetesNode, Taint } from "./objects.ts";

const NAME = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;
const PREFIX_PART = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const MOST_ANNOTATION_BYTES = 256 * 1024;

export const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

export interface Cause {
  reason: string;
  message: string;
  field?: string;
}

export function isKey(key: string): boolean {
  const slash = key.indexOf("/");
  if (!NAME.test(key.slice(slash + 1))) return false;
  if (slash === -1) return true;
  const parts = key.slice(0, slash).split(".");
  return slash <= 253 && parts.every((part) => PREFIX_PART.test(part));
}

export function isValue(value: string): boolean {
  return value === "" || NAME.test(value);
}

const keySchema = z.string().refine(isKey, "not a valid Kubernetes key");
const valueSchema = z.string().refine(isValue, "not a valid Kubernetes value");

export const labelsSchema = z.record(keySchema, valueSchema);
export const taintSchema = z.strictObject({
  key: keySchema,
  value: valueSchema.optional(),
  effect: z.enum(EFFECTS).default("NoSchedule"),
});

export function nodeFaults({ metadata, spec }: KubernetesNode): Cause[] {
  const labels = Object.entries(metadata.labels);
  const annotations = Object.entries(metadata.annotations ?? {});
  const causes = [
    ...labels.filter(([key]) => !isKey(key)).map(([key]) => invalid("metadata.labels", key)),
    ...labels.filter(([, value]) => !isValue(value)).map(([, value]) => invalid("metadata.labels", value)),
    ...annotations.filter(([key]) => !isKey(key.toLowerCase())).map(([key]) => invalid("metadata.annotations", key)),
    ...(spec.taints ?? []).flatMap(taintFaults),
  ];
  if (Buffer.byteLength(annotations.flat().join("")) > MOST_ANNOTATION_BYTES) {
    const message = `Too long: may not be more than ${MOST_ANNOTATION_BYTES} bytes`;
    causes.push({ reason: "FieldValueTooLong", message, field: "metadata.annotations" });
  }
  return causes;
}

export function invalid(field: string, value: string): Cause {
  return { reason: "FieldValueInvalid", message: `Invalid value: ${JSON.stringify(value)}`, field };
}

function taintFaults({ key, value = "", effect }: Taint, index: number, taints: Taint[]): Cause[] {
  // The real server, too, files these under metadata.
  const field = `metadata.taints[${index}]`;
  const causes: Cause[] = [];
  if (!isKey(key)) causes.push(invalid(`${field}.key`, key));
  if (!isValue(value)) causes.push(invalid(`${field}.value`, value));
  if (effect === "") {
    causes.push({ reason: "FieldValueRequired", message: "Required value", field: `${field}.effect` });
  } else if (!EFFECTS.includes(effect)) {
    const message = `Unsupported value: ${JSON.stringify(effect)}`;
    causes.push({ reason: "FieldValueNotSupported", message, field: `${field}.effect` });
  }
  if (taints.findIndex((other) => other.key === key && other.effect === effect) < index) {
    causes.push({ reason: "FieldValueDuplicate", message: "Duplicate value: key and effect must be unique", field });
  }
  return causes;
}
