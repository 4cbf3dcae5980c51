import { stringify } from "yaml";
import type { CheckView, RightsView } from "../../lib/client/index.ts";
import { counted } from "../../lib/core/views/phrases.ts";
import { columns } from "./layout.ts";
import { type Line, type Span, styled } from "./screen.ts";

const MARKS: Record<CheckView["status"], Span> = {
  ok: styled("green", "✓"),
  warning: styled("yellow", "!"),
  failed: styled("red", "✗"),
  skipped: styled("dim", "-"),
};

function furtherDocuments(heading: string, objects: object[] = []): Line[] {
  return objects.flatMap((each) => ["---", styled("bold", `# ${heading}`), ...stringify(each).trimEnd().split("\n")]);
}

export function permissionsLines({ policies, kubernetesRole, namespaceRoles, roleBindings }: RightsView): Line[] {
  const policyLines = Object.entries(policies).flatMap(([account, { document, unconfirmed }]) => [
    styled("bold", `# The least cloud policy for the account ${account}`),
    ...(unconfirmed.length > 0 ? [styled("dim", `# Names that are unconfirmed: ${unconfirmed.join(", ")}`)] : []),
    ...JSON.stringify(document, null, 2).split("\n"),
    "",
  ]);
  const role = stringify(kubernetesRole).trimEnd().split("\n");
  const others = [
    ...furtherDocuments("Besides, for a kubeadm cluster", namespaceRoles),
    ...furtherDocuments("For the kubeconfig from: kubeadm kubeconfig user --client-name muster", roleBindings),
  ];
  return [...policyLines, styled("bold", "# The least Kubernetes role, for each cluster"), ...role, ...others];
}

export function checkLines(checks: CheckView[]): Line[] {
  const rows = checks.flatMap(({ subject, check, status, message, remedy }): Line[][] => [
    [MARKS[status], subject, styled("dim", check === "secret" ? "" : check), message],
    ...(remedy ? [["", "", "", styled("cyan", `→ ${remedy}`)]] : []),
  ]);
  const count = (wanted: CheckView["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const tally = `${counted(checks.length, "check")}: ${count("failed")} failed, ${counted(count("warning"), "warning")}.`;
  return [...columns(rows), "", styled(count("failed") > 0 ? "red" : "green", tally)];
}
