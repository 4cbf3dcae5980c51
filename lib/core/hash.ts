import { createHash } from "node:crypto";
import { isRecord } from "./input/fields.ts";

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** How a token or a script appears wherever the thing itself must not. */
export function secretHash(text: string): string {
  return `sha256:${sha256(text)}`;
}

/** A hash of JSON data that does not depend on the order of keys. */
export function digest(data: unknown): string {
  return sha256(JSON.stringify(data, (_key, value: unknown) => (isRecord(value) ? sortKeys(value) : value)));
}

function sortKeys(value: object): object {
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
