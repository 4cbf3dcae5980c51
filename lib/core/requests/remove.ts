import type { z } from "zod";
import { anyCase, despiteFaults, knownFields, oneOf } from "../input/fields.ts";
import { chooseMembersOneWay, clusterId, consents, drain, memberChoice, planDigest } from "./shared.ts";

export const removalFields = { clusterId, ...memberChoice, ...consents, drain, planDigest };

export const RemoveRequest = anyCase(
  knownFields({ kind: oneOf("remove"), ...removalFields }).superRefine(chooseMembersOneWay, despiteFaults),
);
export type RemoveRequest = z.infer<typeof RemoveRequest>;
