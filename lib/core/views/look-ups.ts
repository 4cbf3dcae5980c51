import { z } from "zod";

export const AccountClusterView = z
  .object({
    id: z.string(),
    name: z.string().describe("In the cloud."),
    knownAs: z.string().optional().describe("Its name in Muster, if it has one."),
    health: z.enum(["ready", "busy", "broken"]),
    cloudState: z.string(),
    version: z.string().optional(),
    networkId: z.string(),
  })
  .meta({ id: "AccountCluster" });
export type AccountClusterView = z.infer<typeof AccountClusterView>;

export const KubernetesVersionView = z
  .object({ version: z.string(), runtimes: z.array(z.object({ name: z.string(), version: z.string() })) })
  .meta({ id: "KubernetesVersion" });
export type KubernetesVersionView = z.infer<typeof KubernetesVersionView>;

export const ServiceCidrView = z
  .object({ serviceCidr: z.string(), avoids: z.array(z.string()).describe("The ranges that it is clear of.") })
  .meta({ id: "ServiceCidr" });
export type ServiceCidrView = z.infer<typeof ServiceCidrView>;
