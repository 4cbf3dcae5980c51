import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PREFIX = fileURLToPath(new URL("../../../.cache/kubernetes", import.meta.url));
const PROGRAMS = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"];
const INSTALL = ["create", "-y", "-p", PREFIX, "-c", "conda-forge", "kubernetes-server=1.34.3", "etcd=3.4.16"];

/** The folder with the control plane's programs, which are installed on first use. */
export function kubernetesBinaries() {
  const folder = join(PREFIX, "bin");
  if (PROGRAMS.every((program) => existsSync(join(folder, program)))) return folder;

  const { error, status, stderr } = spawnSync("micromamba", INSTALL, { encoding: "utf8" });
  if (error) {
    throw new Error(
      `These tests need ${PROGRAMS.join(", ")} in ${folder}, and micromamba could not be run to fetch them ` +
        `(${error.message}). Install micromamba and run the tests again.`,
    );
  }
  if (status !== 0) throw new Error(`micromamba ${INSTALL.join(" ")} failed:\n${stderr}`);
  return folder;
}
