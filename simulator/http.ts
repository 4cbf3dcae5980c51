export interface SimulatorRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
  /** PEM text. */
  tls?: { ca?: string; cert?: string; key?: string };
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** A request as a server sees it: header names in lower case, `host` always among them. */
export interface Received {
  method: string;
  url: URL;
  headers: Record<string, string | undefined>;
  body: string;
  tls?: SimulatorRequest["tls"];
}

/** The connection broke before the answer came. The call has taken effect. */
export class LostReply extends Error {
  override name = "LostReply";
}

export function receive(request: SimulatorRequest): Received {
  const url = new URL(request.url);
  const headers = Object.entries(request.headers).map(([name, value]) => [name.toLowerCase(), value]);
  return {
    method: request.method.toUpperCase(),
    url,
    headers: { host: url.host, ...Object.fromEntries(headers) },
    body: request.body ?? "",
    tls: request.tls,
  };
}

export function json(status: number, body: unknown, headers: Record<string, string> = {}): Reply {
  return { status, headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(body) };
}

/** Gives `undefined` for text that is not JSON, so that each API can refuse it in its own words. */
export function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** RFC 3339 in UTC, to the second. */
export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, "Z");
}
