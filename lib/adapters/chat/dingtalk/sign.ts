import { createHmac } from "node:crypto";

/** Both directions are signed alike. Nothing but the time is covered. */
export function sign(timestamp: string, secret: string): string {
  return createHmac("sha256", secret).update(`${timestamp}\n${secret}`).digest("base64");
}
