import { condaPrograms } from "../conda.ts";

const PROGRAMS = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"];

export function kubernetesBinaries() {
  return condaPrograms("kubernetes", ["kubernetes-server=1.34.3", "etcd=3.4.16"], PROGRAMS);
}
