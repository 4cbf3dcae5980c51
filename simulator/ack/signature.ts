import { createHmac } from "node:crypto";
import { sha256 } from "../hash.ts";
import type { Received } from "../http.ts";
import type { Keys } from "../plugin.ts";
import { ApiError } from "./errors.ts";

const AUTHORIZATION = /^ACS3-HMAC-SHA256 Credential=([^,]+),SignedHeaders=([^,]+),Signature=([0-9a-f]{64})$/;
const DATE = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;
const REQUIRED_HEADERS = [
  "x-acs-action",
  "x-acs-version",
  "x-acs-date",
  "x-acs-signature-nonce",
  "x-acs-content-sha256",
];
const TOLERANCE_MILLISECONDS = 15 * 60_000;

/** Checks V3 signatures, and remembers each nonce for as long as its request could be replayed. */
export class Doorkeeper {
  readonly #nonces = new Map<string, number>();
  readonly #findKeys: (accessKeyId: string) => Keys | undefined;

  constructor(findKeys: (accessKeyId: string) => Keys | undefined) {
    this.#findKeys = findKeys;
  }

  admit(request: Received, now: number): void {
    const { headers } = request;
    const [, accessKeyId, signedHeaders = "", signature] = AUTHORIZATION.exec(headers.authorization ?? "") ?? [];
    const signed = signedHeaders.split(";");
    const mustBeSigned = Object.keys(headers).filter((name) => /^(host$|content-type$|x-acs-)/.test(name));
    if (
      !accessKeyId ||
      ![...REQUIRED_HEADERS, ...mustBeSigned].every((name) => headers[name] && signed.includes(name))
    ) {
      throw new ApiError(400, "IncompleteSignature", "A header is missing, or is not signed.");
    }
    const keys = this.#findKeys(accessKeyId);
    if (!keys) throw new ApiError(404, "InvalidAccessKeyId.NotFound", "The access key is unknown.");
    checkToken(keys, headers["x-acs-security-token"], now);
    checkDate(headers["x-acs-date"] ?? "", now);

    const canonical = canonicalRequest(request, signed);
    const expected = createHmac("sha256", keys.secretAccessKey).update(`ACS3-HMAC-SHA256\n${sha256(canonical)}`);
    if (signature !== expected.digest("hex") || headers["x-acs-content-sha256"] !== sha256(request.body)) {
      throw new ApiError(400, "SignatureDoesNotMatch", `The signature is wrong. The server signed: ${canonical}`);
    }
    this.#useNonce(headers["x-acs-signature-nonce"] ?? "", now);
  }

  #useNonce(nonce: string, now: number): void {
    for (const [old, usedAt] of this.#nonces) {
      if (now - usedAt <= 2 * TOLERANCE_MILLISECONDS) break;
      this.#nonces.delete(old);
    }
    if (this.#nonces.has(nonce)) throw new ApiError(400, "SignatureNonceUsed", "The nonce has been used.");
    this.#nonces.set(nonce, now);
  }
}

function checkToken({ sessionToken, expiresAt }: Keys, token: string | undefined, now: number): void {
  if (token !== sessionToken) {
    throw new ApiError(400, "InvalidSecurityToken.MismatchWithAccessKey", "The token is not this access key's.");
  }
  if (expiresAt !== undefined && now >= expiresAt) {
    throw new ApiError(400, "InvalidSecurityToken.Expired", "The token has expired.");
  }
}

function checkDate(date: string, now: number): void {
  if (!DATE.test(date)) throw new ApiError(400, "InvalidTimeStamp.Format", "The date must be in UTC, to the second.");
  if (Math.abs(Date.parse(date) - now) <= TOLERANCE_MILLISECONDS) return;
  throw new ApiError(400, "InvalidTimeStamp.Expired", "The date is over 15 minutes from the server's.");
}

/** The query is encoded afresh, since the official SDK sends some characters bare that it signs encoded. */
function canonicalRequest({ method, url, headers, body }: Received, signed: string[]): string {
  const query = [...url.searchParams.keys()].sort().map((key) => `${key}=${encode(url.searchParams.get(key) ?? "")}`);
  const headerLines = signed.map((name) => `${name}:${headers[name]?.trim()}`);
  return [method, url.pathname, query.join("&"), ...headerLines, "", signed.join(";"), sha256(body)].join("\n");
}

function encode(text: string): string {
  return text.replace(/[^\w.~-]+/g, (run) => Buffer.from(run).toString("hex").toUpperCase().replace(/../g, "%$&"));
}
