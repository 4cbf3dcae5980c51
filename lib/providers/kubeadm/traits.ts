import type { Permission } from "../../core/ports/kubernetes.ts";
import type { PoolTraits, Traits } from "../../core/ports/traits.ts";

export const POOL_LABEL = "muster/pool";
/** The kubelet sets it as it registers, which proves that a Node is the result of one particular join. */
export const JOIN_LABEL = "muster/join";
/** A kubelet can register with taints but not cordoned, so the hold begins as this taint. */
export const HOLD_TAINT = { key: "muster/hold", value: "", effect: "NoSchedule" };
export const DEFAULT_POOL = "default";

/** Each is logged in to within one step, and one that is down costs a time-out. */
export const MAX_HOSTS = 250;
export const HOSTS_AT_ONCE = 125;

export const CLUSTER_INFO = { namespace: "kube-public", name: "cluster-info" };
export const KUBEADM_CONFIG = { namespace: "kube-system", name: "kubeadm-config" };
export const KUBELET_CONFIG = { namespace: "kube-system", name: "kubelet-config" };

/** What a join needs in Kubernetes, beyond what it needs on any provider. */
export const KUBEADM_PERMISSIONS: Permission[] = [
  { verb: "create", resource: "secrets", namespace: "kube-system" },
  { verb: "delete", resource: "secrets", namespace: "kube-system" },
  ...[CLUSTER_INFO, KUBEADM_CONFIG, KUBELET_CONFIG].map(
    (map): Permission => ({ verb: "get", resource: "configmaps", ...map }),
  ),
];

const pool: PoolTraits = { hold: "cloud", options: ["initializeScript"], renames: false };

export const KUBEADM_TRAITS: Traits = {
  product: "kubeadm",
  worker: "host",
  attachBatch: MAX_HOSTS,
  detachBatch: MAX_HOSTS,
  hasClientToken: true,
  settleSeconds: 2,
  pollSeconds: 1,
  holdsByTaint: true,
  attachErases: [],
  detachErases: [],
  defaultPool: pool,
  customPool: pool,
  limits: {},
  reservedDomains: [],
  reservedKeys: [POOL_LABEL, JOIN_LABEL],
  startupTaints: [],
  nodeLabel: "kubernetes.io/hostname",
  permissions: KUBEADM_PERMISSIONS,
};
