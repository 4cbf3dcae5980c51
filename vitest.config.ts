import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { labPool } from "./test/lab/pool.ts";

/** Keeps every SDK and the CDK on loopback, whatever the developer's own environment holds. */
const offline: Record<string, string> = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_REGION: "us-east-1",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  ALIBABA_CLOUD_ECS_METADATA_DISABLED: "true",
  CDK_DISABLE_CLI_TELEMETRY: "true",
  CDK_VALIDATION: "false",
};

function suite(name: string, timeoutSeconds: number, globalSetup: string[] = [], more: object = {}) {
  const timeout = timeoutSeconds * 1000;
  const include = [`test/${name}/**/*.test.ts`];
  // Loading the whole service anew for each file would take longer than the tests do.
  const isolate = name === "built" || name === "real";
  const timeouts = { testTimeout: timeout, hookTimeout: timeout };
  // The default of one second would time a busy machine, and not test Muster.
  const expect = { poll: { timeout: 60_000 } };
  return { test: { name, isolate, include, globalSetup, env: offline, expect, ...timeouts, ...more } };
}

export default defineConfig({
  test: {
    // One fewer is the default, which on two cores is one.
    maxWorkers: availableParallelism(),
    projects: [
      suite("unit", 60),
      suite("scenarios", 120, ["test/support/synthesize.ts"]),
      suite("built", 180, ["test/support/build.ts"]),
      suite("real", 300, ["test/support/build.ts"], { exclude: ["test/real/lab/**"], maxConcurrency: 16 }),
      // Its files share one cluster, so they run one at a time, after the others.
      suite("lab", 180, ["test/support/build.ts", "test/lab/pool.ts"], {
        include: ["test/real/lab/**/*.test.ts"],
        pool: labPool,
        maxWorkers: 1,
        sequence: { groupOrder: 1 },
      }),
    ],
  },
});
