import type { Cluster } from "../../core/config/clusters.ts";
import { secretNames } from "../../core/config/secret-names.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { CheckView, DiagnosticsView } from "../../core/views/diagnostics.ts";
import { knownClusters } from "../clusters.ts";
import { checkAccount } from "./accounts.ts";
import { checkCluster } from "./clusters.ts";
import { Examiner, type Patience } from "./examiner.ts";

/** Nothing is sent to a webhook or a chat, so only the other side can tell whether a secret is the right one. */
function checkSecret(examiner: Examiner, name: string, clusters: Cluster[]): Promise<CheckView> {
  const { deps } = examiner;
  const logins = clusters.flatMap((cluster) => (cluster.ssh && deps.provider(cluster).membership.preflight) ?? []);
  return examiner.run({
    subject: `secret ${name}`,
    check: "secret",
    async look() {
      await deps.secrets.get(name);
      for (const user of [...deps.listeners, ...logins]) await user.checkSecret?.(name);
      return { status: "ok", message: "It is set." };
    },
    remedy: "Set it as that says, or take what names it out of the config.",
    remedyForSilence: "Run this again. If it lasts, check that Muster can reach its secret store.",
  });
}

/** Tries all that the config names, at once. It changes nothing, though a cloud may issue a kubeconfig. */
export async function diagnose(deps: Dependencies, patiently: Patience): Promise<DiagnosticsView> {
  const examiner = new Examiner(deps, patiently);
  const accounts = Object.entries(deps.config.accounts);
  const secrets = secretNames(deps.config);
  // Whoever runs this has often just fixed one.
  for (const name of secrets) deps.secrets.refresh(name);
  const otherSecrets = secrets.filter((name) => !accounts.some(([, { secret }]) => secret === name));
  const clusters = await knownClusters(deps);

  const results = await Promise.all([
    ...accounts.map(([name, account]) => checkAccount(examiner, name, account)),
    ...clusters.map((cluster) => checkCluster(examiner, cluster)),
    ...otherSecrets.map((name) => checkSecret(examiner, name, clusters)),
  ]);
  const checks = results.flat();
  return { ok: checks.every(({ status }) => status !== "failed"), checks, ...deps.leastPermissions() };
}
