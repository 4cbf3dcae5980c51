import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const lockfile = (version: string, more = {}) =>
  JSON.stringify({ packages: { "node_modules/zod": { version }, ...more } });

/** An installed and built checkout, whose `npm` only says how it was called. */
function checkout() {
  const root = mkdtempSync(join(tmpdir(), "muster set-up "));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (path: string, text: string, minutesAhead = 0) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
    const time = new Date(Date.now() + minutesAhead * 60_000);
    utimesSync(join(root, path), time, time);
  };
  cpSync("scripts/set-up.js", join(root, "scripts/set-up.js"));
  write("bin/npm", '#!/bin/sh\necho "npm $1"; exit $NPM_STATUS');
  write("package.json", '{"type": "module"}');
  write("package-lock.json", lockfile("4.0.0", { "node_modules/for-windows": { version: "1.0.0", optional: true } }));
  write("node_modules/.package-lock.json", lockfile("4.0.0"));
  write("lib/core/clock.ts", "");
  write("dist/.built", "", 1);
  const setUp = (NPM_STATUS = "0") => {
    const env = { PATH: `${join(root, "bin")}${delimiter}${process.env.PATH}`, NPM_STATUS };
    const { status, stderr } = spawnSync(process.execPath, [join(root, "scripts/set-up.js"), "--build"], { env });
    return { status, ran: String(stderr).split("\n").filter(Boolean) };
  };
  return { root, write, setUp };
}

test("set-up does nothing in a checkout that is ready", () => {
  expect(checkout().setUp()).toEqual({ status: 0, ran: [] });
});

test("set-up installs and builds in a fresh clone, and stops if the install fails", () => {
  const { root, setUp } = checkout();
  for (const folder of ["node_modules", "dist"]) rmSync(join(root, folder), { recursive: true });
  expect(setUp()).toEqual({ status: 0, ran: ["npm ci", "npm run"] });
  expect(setUp("7")).toEqual({ status: 7, ran: ["npm ci"] });
});

test("set-up installs when the lockfile has moved on", () => {
  const { write, setUp } = checkout();
  write("package-lock.json", lockfile("4.1.0"));
  expect(setUp().ran).toEqual(["npm ci"]);
});

test("set-up leaves a linked node_modules alone", () => {
  const { root, setUp } = checkout();
  rmSync(join(root, "node_modules"), { recursive: true });
  symlinkSync(join(root, "bin"), join(root, "node_modules"));
  expect(setUp().ran).toEqual([]);
});

test("set-up builds when a source is newer than the build", () => {
  const { write, setUp } = checkout();
  write("lib/core/clock.ts", "", 2);
  expect(setUp().ran).toEqual(["npm run"]);
});
