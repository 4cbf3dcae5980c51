import { z } from "zod";
import { type Actions, action, REGION } from "../gateway.ts";
import { queryFlag } from "../parameters.ts";

const CONTAINERD = { name: "containerd", version: "1.6.38" };

/** In no order, since ACK promises none. */
const VERSIONS = [
  { version: "1.31.1-aliyun.1", creatable: true, next: ["1.32.1-aliyun.1", "1.32.10-aliyun.1"] },
  { version: "1.33.3-aliyun.1", creatable: true, next: [] },
  { version: "1.32.10-aliyun.1", creatable: true, next: ["1.33.3-aliyun.1"] },
  { version: "1.32.1-aliyun.1", creatable: true, next: ["1.32.10-aliyun.1", "1.33.3-aliyun.1"] },
  { version: "1.30.1-aliyun.1", creatable: true, next: ["1.31.1-aliyun.1"] },
  { version: "1.22.15-aliyun.1", creatable: false, next: [], more: [{ name: "docker", version: "19.03.15" }] },
];

export const NEWEST_VERSION = "1.33.3-aliyun.1";

export function isCreatable(version: string): boolean {
  return VERSIONS.some((each) => each.version === version && each.creatable);
}

export function upgradesOf(version: string): string[] {
  return VERSIONS.find((each) => each.version === version)?.next ?? [];
}

const query = {
  Region: z.literal(REGION),
  ClusterType: z.enum(["ManagedKubernetes", "Kubernetes", "ExternalKubernetes"]),
  Profile: z.enum(["Default", "Edge", "Serverless"]).default("Default"),
  KubernetesVersion: z.string().optional(),
  Mode: z.enum(["creatable", "supported"]).default("creatable"),
  QueryUpgradableVersion: queryFlag.default(false),
  runtime: z.string().optional(),
};

export const versionActions: Actions = {
  DescribeKubernetesVersionMetadata: action("GET /api/v1/metadata/versions", { query }, ({ query }) =>
    VERSIONS.filter(({ version, creatable }) => {
      if (query.Profile === "Edge" && version === NEWEST_VERSION) return false;
      return (creatable || query.Mode === "supported") && (query.KubernetesVersion ?? version) === version;
    }).map(({ version, creatable, next, more = [] }) => ({
      version,
      creatable,
      runtimes: [CONTAINERD, ...more],
      upgradable_versions: query.QueryUpgradableVersion ? next : [],
    })),
  ),
};
