import { z } from "zod";
import { anyCase, despiteFaults, fields, knownFields, oneOf } from "../input/fields.ts";
import { Effect, LabelKey, LabelValue, listOf, MAX_LABELS, MAX_TAINTS, taintFromText } from "../labels.ts";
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

export const ConfigureRequest = anyCase(configure);
export type ConfigureRequest = z.infer<typeof ConfigureRequest>;
