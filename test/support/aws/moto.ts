import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { condaPrograms } from "../conda.ts";
import { freePorts } from "../loopback.ts";

const PACKAGES = ["moto=5.1.22", "antlr-python-runtime=4.13.2", "jsonpath-ng"];

/** Step Functions, Secrets Manager and EventBridge. Its Tasks invoke whatever listens on `lambdaPort`. */
export async function startMoto(lambdaPort: number) {
  const python = join(condaPrograms("moto", PACKAGES, ["moto_server"]), "python");
  const [port] = await freePorts(1);
  const env = { MOTO_PORT: String(lambdaPort), NO_PROXY: "*", AWS_EC2_METADATA_DISABLED: "true" };
  const child = spawn(python, [fileURLToPath(new URL("serve-moto.py", import.meta.url)), String(port)], {
    env,
    stdio: "ignore",
  });
  const ended = once(child, "exit");
  const stop = async () => {
    child.kill("SIGKILL");
    await ended;
  };
  const url = `http://127.0.0.1:${port}`;
  await vi
    .waitFor(() => fetch(`${url}/moto-api/`), { timeout: 120_000, interval: 250 })
    .catch(async (error) => {
      await stop();
      throw error;
    });
  return { url, stop };
}
