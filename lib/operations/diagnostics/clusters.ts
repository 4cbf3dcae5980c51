import type { Cluster } from "../../core/config/clusters.ts";
import {
  describePermissions,
  FORCE_PERMISSIONS,
  JOIN_PERMISSIONS,
  ROLE_PERMISSIONS,
} from "../../core/kubernetes-permissions.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { CheckView } from "../../core/views/diagnostics.ts";
import { counted } from "../../core/views/phrases.ts";
import { hasKubernetes } from "../clusters.ts";
import { poolsOf, readCluster } from "../inventory/clusters.ts";
import { eligibleMachines } from "../inventory/machines.ts";
import { requireCloudCluster, requireOwnKubeconfig } from "../preconditions.ts";
import type { Examiner, Finding } from "./examiner.ts";
import { lookAtHosts } from "./hosts.ts";

const BIND_ROLE =
  "Apply what `muster doctor --policy` prints, and bind it to the cloud user or kubeconfig that Muster uses.";

async function lookAtCluster(deps: Dependencies, cluster: Cluster): Promise<Finding> {
  const { health, cloudState } = await readCluster(deps, cluster);
  const message = `It is ${cloudState}, with ${counted((await poolsOf(deps, cluster)).length, "pool")}.`;
  if (health === "ready") return { status: "ok", message };
  if (health === "busy") return { status: "warning", message, remedy: "Wait for the cloud to finish its work on it." };
  return { status: "failed", message, remedy: "Fix the cluster in the cloud's console." };
}

async function lookAtKubernetes(deps: Dependencies, cluster: Cluster): Promise<Finding> {
  await requireOwnKubeconfig(deps, cluster);
  const { permissions = [] } = deps.provider(cluster).traits;
  const missing = await deps.kubernetes(cluster).missingPermissions([...permissions, ...ROLE_PERMISSIONS]);
  if (missing.length === 0)
    return { status: "ok", message: "Its API server grants every permission that Muster needs." };
  const list = describePermissions(missing);
  const use = missing.every((permission) => FORCE_PERMISSIONS.includes(permission))
    ? "a forced drain needs"
    : "some removals and shrinks need";
  return missing.every((permission) => ROLE_PERMISSIONS.includes(permission) && !JOIN_PERMISSIONS.includes(permission))
    ? { status: "warning", message: `Muster may not ${list}, which ${use}.`, remedy: BIND_ROLE }
    : { status: "failed", message: `Muster may not ${list}.`, remedy: BIND_ROLE };
}

async function lookAtMachines(deps: Dependencies, cluster: Cluster): Promise<Finding> {
  const provider = deps.provider(cluster);
  const { networkId } = await requireCloudCluster(provider, cluster);
  const count = (await eligibleMachines(provider, cluster, networkId)).length;
  if (count > 0) {
    return { status: "ok", message: `${counted(count, "eligible machine")}; see: muster machines ${cluster.name}` };
  }
  const tags = Object.entries(cluster.eligible?.tags ?? {}).map(([key, value]) => `${key}=${value}`);
  const step = tags.length > 0 ? `Tag a machine in its network with ${tags.join(" and ")}` : "Name one under eligible";
  return {
    status: "warning",
    message: "No machine is eligible to join it.",
    remedy: `${step}. If you have, check the account's policy: a cloud may hide the machines that it does not cover.`,
  };
}

export async function checkCluster(examiner: Examiner, cluster: Cluster): Promise<CheckView[]> {
  const { deps } = examiner;
  const { name, account, kubernetes } = cluster;
  const subject = `cluster ${name}`;
  const policy = `the keys and the policy of the account ${account}`;
  const source = kubernetes.kubeconfigSecret ? `the kubeconfig in the secret ${kubernetes.kubeconfigSecret}` : policy;
  const unreachable = `Run this again. If it lasts, let Muster's address reach the ${account === undefined ? "" : `${kubernetes.endpoint} `}API server.`;
  const found = examiner.run({
    subject,
    check: "cluster",
    look: () => lookAtCluster(deps, cluster),
    ...(account === undefined
      ? { remedy: `Check ${source}.`, remedyForSilence: unreachable }
      : { remedy: `Check clusters.${name}.id, and the region, ${policy}.` }),
  });
  if (!hasKubernetes(cluster)) return [await found];

  const reached = examiner.run({
    subject,
    check: "kubernetes",
    look: () => lookAtKubernetes(deps, cluster),
    remedy: `Check ${source}${account === undefined ? "" : `, and clusters.${name}.kubernetes.endpoint`}.`,
    remedyForSilence: unreachable,
  });
  const machines = found.then(({ status }): CheckView | Promise<CheckView> => {
    const provider = deps.provider(cluster);
    const { preflight } = provider.membership;
    const check = preflight ? "ssh" : "machines";
    if (status === "failed") return { subject, check, status: "skipped", message: "The cluster comes first." };
    if (preflight)
      return examiner.run({
        subject,
        check,
        look: () => lookAtHosts(provider, preflight, cluster),
        remedy: `Check clusters.${name}.ssh.`,
        remedyForSilence: unreachable,
      });
    return examiner.run({ subject, check, look: () => lookAtMachines(deps, cluster), remedy: `Check ${policy}.` });
  });
  return Promise.all([found, reached, machines]);
}
