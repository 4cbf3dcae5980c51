import { createHmac } from "node:crypto";
import { sha256 } from "../hash.ts";
import type { Received } from "../http.ts";
import type { Keys } from "../plugin.ts";
import { fromGateway, type Refusal } from "./errors.ts";

const AUTHORIZATION = /^SDK-HMAC-SHA256 Access=([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$/;
const SDK_DATE = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/;
const MOST_SKEW_MILLISECONDS = 15 * 60_000;

function unauthenticated(cause: string): Refusal {
  return fromGateway(401, "APIGW.0301", `Incorrect IAM authentication information: ${cause}`);
}

function escapeBytes(text: string): string {
  return Buffer.from(text)
    .toString("latin1")
    .replaceAll(/[^\w.~-]/g, (byte) => `%${Buffer.from(byte, "latin1").toString("hex").toUpperCase()}`);
}

function canonicalRequest({ method, url, headers, body }: Received, signedHeaders: string): string {
  const path = url.pathname.split("/").map(escapeBytes).join("/");
  const query = [...new Set(url.searchParams.keys())].sort().flatMap((key) => {
    const values = url.searchParams.getAll(key).sort();
    return values.map((value) => `${escapeBytes(key)}=${escapeBytes(value)}`);
  });
  return [
    method,
    path.endsWith("/") ? path : `${path}/`,
    query.join("&"),
    ...signedHeaders.split(";").map((name) => `${name}:${headers[name]?.trim() ?? ""}`),
    "",
    signedHeaders,
    sha256(body),
  ].join("\n");
}

/** Checks whichever headers the caller says that it signed, since Huawei's own SDKs differ in that. */
export function verifySignature(request: Received, findKeys: (id: string) => Keys | undefined, now: number): void {
  const { authorization = "", "x-sdk-date": date = "", "x-security-token": token } = request.headers;
  const [, accessKeyId = "", signedHeaders = "", signature] = AUTHORIZATION.exec(authorization) ?? [];
  if (signature === undefined) throw unauthenticated("no usable Authorization header");
  const keys = findKeys(accessKeyId);
  if (!keys) throw unauthenticated(`the access key ${accessKeyId} does not exist`);
  if (!signedHeaders.split(";").includes("x-sdk-date")) throw unauthenticated("x-sdk-date is not signed");
  const skew = Math.abs(now - Date.parse(date.replace(SDK_DATE, "$1-$2-$3T$4:$5:$6Z")));
  if (!SDK_DATE.test(date) || !(skew <= MOST_SKEW_MILLISECONDS)) throw unauthenticated("the signature has expired");
  if (token !== keys.sessionToken) throw unauthenticated("the security token does not go with the access key");
  if (now >= (keys.expiresAt ?? Number.POSITIVE_INFINITY)) {
    throw fromGateway(401, "APIGW.0307", "The token must be updated.");
  }

  const canonical = canonicalRequest(request, signedHeaders);
  const expected = createHmac("sha256", keys.secretAccessKey).update(`SDK-HMAC-SHA256\n${date}\n${sha256(canonical)}`);
  // Quoting the request gives a security token away, which a client has to be ready for.
  if (signature !== expected.digest("hex")) throw unauthenticated(`bad signature: ${canonical.replaceAll("\n", "|")}`);
}
