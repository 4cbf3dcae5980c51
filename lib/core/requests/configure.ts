import { z } from "zod";
import { anyCase, despiteFaults, fields, knownFields, oneOf } from "../input/fields.ts";
import { Effect, LabelKey, LabelValue, listOf, MAX_LABELS, MAX_TAINTS, taintFromText } from "../labels.ts";
import { isReservedLabel, isReservedTaint } from "../reserved-keys.ts";
import { chooseMembersOneWay, clusterId, kubernetesConfig, memberChoice, planDigest } from "./shared.ts";

/** Without an effect it stands for every taint with that key. As with kubectl, the value plays no part. */
const TaintToRemove = z.preprocess(
  taintFromText,
  fields({ key: LabelKey, value: LabelValue.optional(), effect: Effect.optional() }),
);

const configure = knownFields({
  kind: oneOf("configure"),
  clusterId,
  ...memberChoice,
  kubernetesConfig,
  removeLabels: listOf(LabelKey, MAX_LABELS).default([]).describe("Keys."),
  removeTaints: listOf(TaintToRemove, MAX_TAINTS).default([]).describe("key, or key:Effect."),
  planDigest,
}).superRefine(chooseMembersOneWay, despiteFaults);

function checkChange(
  { kubernetesConfig, removeLabels, removeTaints }: z.infer<typeof configure>,
  context: z.RefinementCtx,
): void {
  const { labels, taints, cordon } = kubernetesConfig;
  const report = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  if (cordon === undefined && [labels, taints, removeLabels, removeTaints].every((list) => list.length === 0)) {
    report(["kubernetesConfig"], "changes nothing; give labels, taints, cordon, removeLabels or removeTaints");
  }
  removeLabels.forEach((key, index) => {
    if (labels.some((label) => label.key === key))
      report(["removeLabels", index], `${key} is also being set; keep one`);
    if (isReservedLabel(key)) report(["removeLabels", index], `${key} belongs to Kubernetes, which would put it back`);
  });
  removeTaints.forEach(({ key, effect }, index) => {
    const isSet = taints.some((taint) => taint.key === key && taint.effect === effect);
    if (isSet) report(["removeTaints", index], `${key}:${effect} is also being set; keep one`);
    if (isReservedTaint(key)) report(["removeTaints", index], `${key} belongs to Kubernetes, which would put it back`);
  });
}

export const ConfigureRequest = anyCase(configure.superRefine(checkChange));
export type ConfigureRequest = z.infer<typeof ConfigureRequest>;
