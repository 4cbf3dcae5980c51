import { z } from "zod";
import { cloudId, flag, oneOf } from "../input/fields.ts";
import { range } from "./specs/parts.ts";

// The questions that ROS's AssociationProperty asks of an account.

export const clusterState = oneOf("all", "running", "initial", "unavailable");
export type ClusterState = z.infer<typeof clusterState>;

export const versionFilters = {
  clusterType: oneOf("ManagedKubernetes", "Kubernetes", "ExternalKubernetes").default("ManagedKubernetes"),
  profile: oneOf("Default", "Edge", "Serverless").default("Default"),
  runtime: oneOf("containerd", "docker", "Sandboxed-Container.runv").optional(),
  prefix: z
    .string()
    .regex(/^\d[\w.-]{0,63}$/, "must be the start of a version, such as 1.32")
    .optional(),
  latest: flag.default(false).describe("Only the newest of those that match."),
};
export type VersionFilters = z.output<z.ZodObject<typeof versionFilters>>;

export const serviceCidrFilters = {
  vpcId: cloudId.optional().describe("Left out: the VPC that ACK builds for a cluster that names none."),
  containerCidr: range(8, 28).optional().describe("The new cluster's pod range."),
};
export type ServiceCidrFilters = z.output<z.ZodObject<typeof serviceCidrFilters>>;
