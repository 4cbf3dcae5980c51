import { z } from "zod";
import { extensible } from "./operation.ts";

export const CheckView = z
  .object({
    subject: z.string().describe("Such as `account prod` or `cluster prod`."),
    check: extensible(["credentials", "clock", "cluster", "kubernetes", "machines", "ssh", "secret"]),
    status: z.enum(["ok", "warning", "failed", "skipped"]),
    message: z.string(),
    remedy: z.string().optional().describe("How to fix a failure or a warning."),
  })
  .meta({ id: "Check" });
export type CheckView = z.infer<typeof CheckView>;

export const PolicyView = z
  .object({
    document: z.record(z.string(), z.unknown()).describe("In the cloud's own policy language."),
    unconfirmed: z.array(z.string()).describe("Its actions whose names no vendor's page was found to confirm."),
  })
  .meta({ id: "Policy" });
export type PolicyView = z.infer<typeof PolicyView>;

/** The least that Muster needs under one config. */
export const RightsView = z.object({
  policies: z.record(z.string(), PolicyView).describe("By account."),
  kubernetesRole: z.record(z.string(), z.unknown()),
  namespaceRoles: z
    .array(z.record(z.string(), z.unknown()))
    .optional()
    .describe("What a kubeadm cluster needs besides."),
  roleBindings: z
    .array(z.record(z.string(), z.unknown()))
    .optional()
    .describe("For a kubeadm cluster: grant those roles to the user `muster`."),
});
export type RightsView = z.infer<typeof RightsView>;

export const DiagnosticsView = RightsView.extend({
  ok: z.boolean().describe("No check failed."),
  checks: z.array(CheckView),
}).meta({ id: "Diagnostics" });
export type DiagnosticsView = z.infer<typeof DiagnosticsView>;
