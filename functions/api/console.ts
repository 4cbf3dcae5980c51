import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Context, Hono } from "hono";
import { compress } from "hono/compress";
import { getMimeType } from "hono/utils/mime";

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const PAGE = "index.html";

/** Serves the built console from `folder`. It holds no data, so it takes no token. */
export function serveConsole(app: Hono, folder: string): Hono {
  async function send(context: Context, name: string): Promise<Response> {
    if (!(await readdir(folder)).includes(name)) return context.notFound();
    return context.body(await readFile(join(folder, name), "utf8"), 200, {
      "content-type": getMimeType(name) ?? "text/plain",
      "content-security-policy": CONTENT_SECURITY_POLICY,
      // Every other file has a hash of its contents in its name.
      "cache-control": name === PAGE ? "no-cache" : "public, max-age=31536000, immutable",
      vary: "accept-encoding",
    });
  }
  app.get("/", (context) => send(context, PAGE));
  app.get("/console/:name", compress(), (context) => send(context, context.req.param("name")));
  return app;
}
