import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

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

function suite(name: string, timeoutSeconds: number, globalSetup: string[] = []) {
  const timeout = timeoutSeconds * 1000;
  const include = [`test/${name}/**/*.test.ts`];
  // Loading the whole service anew for each file would take longer than the tests do.
  const isolate = name === "built" || name === "real";
  return { test: { name, isolate, include, globalSetup, env: offline, testTimeout: timeout, hookTimeout: timeout } };
}

export default defineConfig({
  test: {
    // One fewer is the default, which on two cores is one.
    maxWorkers: availableParallelism(),
    projects: [
      suite("unit", 60),
      suite("scenarios", 120, ["test/support/synthesize.ts"]),
      suite("built", 180, ["test/support/build.ts"]),
      suite("real", 300, ["test/support/build.ts"]),
    ],
  },
});
