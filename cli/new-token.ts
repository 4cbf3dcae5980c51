import { randomBytes } from "node:crypto";
import { secretHash } from "../lib/core/hash.ts";
import { type Line, styled } from "./output/screen.ts";

export function newToken(): { token: string; hash: string } {
  const token = `muster_${randomBytes(32).toString("base64url")}`;
  return { token, hash: secretHash(token) };
}

export function tokenLines(token: string): Line[] {
  return [
    styled("dim", "# The token. It is shown only now, and Muster keeps only its hash."),
    `export MUSTER_TOKEN=${token}`,
  ];
}
