import type { z } from "zod";
import { anyCase, despiteFaults, knownFields, oneOf } from "../input/fields.ts";
import { checkStorage, joinSettings, nodePoolId } from "./join.ts";
import { removalFields } from "./remove.ts";
import { chooseMembersOneWay, clusterId } from "./shared.ts";

const destination = anyCase(
  knownFields({ clusterId: clusterId.optional(), nodePoolId, ...joinSettings }).superRefine(
    checkStorage,
    despiteFaults,
  ),
).describe("A join's target and settings. Without clusterId, the same cluster.");

export const MoveRequest = anyCase(
  knownFields({ kind: oneOf("move"), ...removalFields, to: destination }).superRefine(
    chooseMembersOneWay,
    despiteFaults,
  ),
);
export type MoveRequest = z.infer<typeof MoveRequest>;
