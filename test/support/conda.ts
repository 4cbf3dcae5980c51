import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The folder with these programs, which are installed from conda-forge into `.cache/NAME` on first use. */
export function condaPrograms(name: string, packages: string[], programs: string[]) {
  const prefix = fileURLToPath(new URL(`../../.cache/${name}`, import.meta.url));
  const folder = join(prefix, "bin");
  if (programs.every((program) => existsSync(join(folder, program)))) return folder;

  const install = ["create", "-y", "-p", prefix, "-c", "conda-forge", ...packages];
  const { error, status, stderr } = spawnSync("micromamba", install, { encoding: "utf8" });
  if (error) {
    throw new Error(
      `These tests need ${programs.join(", ")} in ${folder}, and micromamba could not be run to fetch them ` +
        `(${error.message}). Install micromamba and run the tests again.`,
    );
  }
  if (status !== 0) throw new Error(`micromamba ${install.join(" ")} failed:\n${stderr}`);
  return folder;
}
