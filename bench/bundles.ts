import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { build } from "esbuild";
import { LAMBDA, LAMBDA_NAMES } from "../scripts/bundles.ts";
import { type Figure, percentile } from "./figures.ts";

const RUNS = 15;
const BARE = ".cache/bench/bare";

const BARE_HANDLER = `
import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { z } from "zod";
const client = new DynamoDBClient({});
const Event = z.object({ id: z.string() });
export const handler = (event) => client.send(new PutItemCommand({ Item: { id: { S: Event.parse(event).id } } }));`;

/** Enough for a bundle to load and wire itself. Nothing is called. */
const ENVIRONMENT = {
  AWS_REGION: "us-east-1",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  MUSTER_CONFIG: resolve("examples/muster.yaml"),
  MUSTER_TABLE: "table",
  MUSTER_DEPLOYMENT: "bench",
  MUSTER_EVENT_BUS: "bus",
  MUSTER_STATES_ARN: "arn:aws:states:us-east-1:123456789012",
};

/** CPU time, since Lambda rations it, and since a busy machine distorts it less. */
const TIMER = `
const start = process.cpuUsage();
await import(process.argv[1]);
const { user, system } = process.cpuUsage(start);
console.log((user + system) / 1000);`;

function millisecondsToLoad(path: string): number {
  return Number(
    execFileSync(process.execPath, ["--input-type=module", "-e", TIMER, resolve(path)], { env: ENVIRONMENT }),
  );
}

/** The median CPU time to import each Lambda bundle in a new process, against a bare handler bundled in the same way. */
export async function benchBundles(): Promise<Figure[]> {
  const stdin = { contents: BARE_HANDLER, resolveDir: process.cwd() };
  await build({ ...LAMBDA, stdin, outdir: BARE });

  const paths = [`${BARE}/stdin.mjs`, ...LAMBDA_NAMES.map((name) => `dist/lambda/${name}/index.mjs`)];
  // In turns, so that a busy moment slows them all alike.
  const rounds = Array.from({ length: RUNS }, () => paths.map(millisecondsToLoad));
  const [bare = 0, ...ours] = paths.map((_path, column) =>
    percentile(
      rounds.map((round) => round[column] ?? 0),
      0.5,
    ),
  );
  return [
    { measure: "loading a bare handler", value: bare, unit: "ms" },
    ...ours.map((time, index) => ({
      measure: `loading the ${LAMBDA_NAMES[index]} bundle, against that`,
      value: time / bare,
      unit: "×",
      atMost: 1.5,
    })),
  ];
}
