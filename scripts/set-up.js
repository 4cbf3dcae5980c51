// Makes a checkout ready to run: installs what is missing, and with --build also builds what is stale.
// It runs before anything is installed, so it is plain JavaScript on Node's own modules.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCE_FOLDERS = ["cli", "functions", "infra", "lib", "local", "scripts", "simulator", "web", "workflows"];

function packagesIn(lockfile) {
  return existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, "utf8")).packages : {};
}

function needsInstall() {
  // A link leads to packages that other checkouts share, and `npm ci` would empty them.
  if (lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).some(
    ([path, { version, optional }]) => path !== "" && !optional && installed[path]?.version !== version,
  );
}

function needsBuild() {
  const builtAt = statSync("dist/.built", { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // Folders count too, since deleting a file changes nothing else.
  const sources = SOURCE_FOLDERS.filter(existsSync).flatMap((folder) => [
    folder,
    ...readdirSync(folder, { recursive: true }).map((path) => join(folder, path)),
  ]);
  return [...sources, "package.json", "package-lock.json"].some((path) => lstatSync(path).mtimeMs > builtAt);
}

function run(command) {
  // Standard output is left to the command that the user asked for.
  const { status } = spawnSync(command, { shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
if (needsInstall()) run("npm ci --include=dev --ignore-scripts --loglevel=error");
if (process.argv.includes("--build") && needsBuild()) run("npm run --silent prepare");
