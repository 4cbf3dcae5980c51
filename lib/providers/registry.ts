import type { AccountConfig, CloudName } from "../core/config/accounts.ts";
import { CLUSTER_TYPES } from "../core/config/clusters.ts";
import type { Config } from "../core/config/config.ts";
import { KUBERNETES_ROLE, namespaceRoles, roleBindings } from "../core/kubernetes-permissions.ts";
import type { PolicyView, RightsView } from "../core/views/diagnostics.ts";
import { ack } from "./ack/index.ts";
import { cce } from "./cce/index.ts";
import type { CloudModule } from "./cloud/cloud.ts";
import { actionsOf } from "./cloud/permissions.ts";
import { KUBEADM_PERMISSIONS } from "./kubeadm/traits.ts";
import { vke } from "./vke/index.ts";

/** A cloud that is in configs.ts and not here fails to compile. */
export const CLOUDS: Record<CloudName, CloudModule> = {
  byteplus: vke,
  volcengine: vke,
  alibaba: ack,
  huawei: cce,
};

function policyOf({ cloud, allowProvisioning }: AccountConfig, hasNodeGroups: boolean): PolicyView {
  const { always, nodeGroups = [], provisioning, unconfirmed, document } = CLOUDS[cloud].permissions;
  const grants = [...always, ...(hasNodeGroups ? nodeGroups : []), ...(allowProvisioning ? provisioning : [])];
  const actions = actionsOf(grants);
  return { document: document(actions), unconfirmed: actions.filter((action) => unconfirmed.includes(action)) };
}

export function leastPermissions({ accounts, clusters }: Config): RightsView {
  const withNodeGroups = Object.values(clusters).flatMap(({ type = "kubernetes", account }) =>
    CLUSTER_TYPES[type].hasKubernetes ? [] : [account],
  );
  const policies = Object.entries(accounts).map(([name, account]) => [
    name,
    policyOf(account, withNodeGroups.includes(name)),
  ]);
  const hasKubeadm = Object.values(clusters).some(({ type }) => type === "kubeadm");
  return {
    policies: Object.fromEntries(policies),
    kubernetesRole: KUBERNETES_ROLE,
    ...(hasKubeadm && {
      namespaceRoles: namespaceRoles(KUBEADM_PERMISSIONS),
      roleBindings: roleBindings(KUBEADM_PERMISSIONS),
    }),
  };
}
