import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { loadConfig } from "../../../lib/adapters/config/load-config.ts";
import { secretNames } from "../../../lib/core/config/secret-names.ts";

const folder = mkdtempSync(join(tmpdir(), "muster-config-"));
afterAll(() => rmSync(folder, { recursive: true }));
const path = join(folder, "muster.yaml");

function load(contents: string | Buffer) {
  writeFileSync(path, contents);
  return loadConfig(path);
}

const text = `accounts:
  vke: {cloud: byteplus, region: ap-southeast-1, secret: VKE_KEYS}
  again: {cloud: byteplus, region: ap-southeast-3, secret: VKE_KEYS}
clusters:
  prod:
    account: vke
    id: cc-1
    eligible: {tags: {secret: NOT_A_SECRET}}
    login: {passwordSecret: LOGIN}
    kubernetes: {kubeconfigSecret: KUBECONFIG_PROD}
webhooks:
  - {name: pager, url: "https://hooks.example.com", secret: HOOK_KEY}
`;

test("reads a file saved on Windows like a clean one", () => {
  expect(load(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(load(text));
});

test("finds each secret that the config names, once", () => {
  expect(secretNames(load(text))).toEqual(["HOOK_KEY", "KUBECONFIG_PROD", "LOGIN", "VKE_KEYS"]);
});

test.each([
  ["a missing file", () => loadConfig(`${path}.missing`), "there is no such file"],
  ["a folder", () => loadConfig(folder), "it is not a file"],
  ["a huge file", () => load("#".repeat(2 ** 20 + 1)), "it is larger than 1 MiB"],
  ["UTF-16", () => load(Buffer.from(`\uFEFF${text}`, "utf16le")), "save it as UTF-8"],
  ["a wrong field", () => load("acounts: {}"), 'did you mean "accounts"?'],
])("names the file and the cause for %s", (_case, act, cause) => {
  expect(act).toThrow(folder);
  expect(act).toThrow(cause);
});
