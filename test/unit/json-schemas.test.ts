import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parseConfig } from "../../lib/core/config/config.ts";
import { readDocument } from "../../lib/core/input/document.ts";
import { KINDS, type Kind, parseRequest } from "../../lib/core/requests/request.ts";
import { jsonSchemas } from "../../scripts/json-schemas.ts";

const schemas = jsonSchemas();
const ajv = new Ajv({ strictTypes: false, validateFormats: false });

/** What an editor makes of a file, and what Muster does. */
function verdicts(name: Kind | "config", text: string) {
  const editor = ajv.validate(schemas[name] ?? false, parse(text));
  try {
    const data = readDocument(Buffer.from(text), name);
    return { editor, muster: Boolean(name === "config" ? parseConfig(data) : parseRequest(data, name)) };
  } catch {
    return { editor, muster: false };
  }
}

const join = (more: string) => `{clusterId: prod, instanceIds: [i-a], ${more}}`;
const cluster = (eligible: string) => `
accounts: {vke: {cloud: byteplus, region: ap-southeast-1, secret: KEYS}}
clusters: {prod: {account: vke, id: cc-1, ${eligible}}}`;

test("there is a valid schema for the config and for each kind of request", () => {
  expect(Object.keys(schemas)).toEqual(expect.arrayContaining(["config", ...KINDS]));
  for (const schema of Object.values(schemas)) expect(() => ajv.compile(schema)).not.toThrow();
});

test.each<[Kind | "config", string]>([
  ["config", readFileSync("examples/muster.yaml", "utf8")],
  ["config", cluster("eligible: any")],
  ["config", cluster("eligible: {tags: {gpu: true}, instanceIds: 'i-a, i-b'}")],
  ["join", "{kind: join, clusterId: prod, instanceId: i-a}"],
  ["join", join("kubernetesConfig: {labels: {team: ml, version: 1.30, spot: true}, taints: ['gpu=a10:NoSchedule']}")],
  ["join", join("kubernetesConfig: {labels: [{key: team, value: ml}, a=b], taints: [{key: gpu, effect: NoExecute}]}")],
  ["join", join("readyWhen: {allocatable: {nvidia.com/gpu: 8, memory: 64Gi}}, canary: 1, confirmDiskWipe: true")],
  ["configure", "{clusterId: prod, selector: team=ml, removeLabels: [team], removeTaints: ['gpu:NoSchedule']}"],
  ["move", "{clusterId: prod, nodes: [i-a], to: {nodePoolId: gpu, kubernetesConfig: {labels: {team: ml}}}}"],
])("the %s schema accepts what Muster accepts: case %#", (name, text) => {
  expect(verdicts(name, text)).toEqual({ editor: true, muster: true });
});

test.each<[Kind | "config", string]>([
  ["config", cluster("eligible: all")],
  ["config", cluster("os: EulerOS")],
  ["join", "{clusterId: prod}"],
  ["join", join("instanceId: i-b")],
  ["join", join("confirmWipe: true")],
  ["join", join("timeoutMinutes: 0")],
  ["join", join("kubernetesConfig: {taints: [{key: gpu, effect: Never}]}")],
])("the %s schema refuses %s", (name, text) => {
  expect(verdicts(name, text)).toEqual({ editor: false, muster: false });
});
