import { execFileSync } from "node:child_process";

export function setup(): void {
  execFileSync(process.execPath, ["scripts/set-up.js", "--build"], { stdio: "inherit" });
}
