import { Problem } from "../../lib/core/errors.ts";

/** No request nests a quarter as deep. */
const MAX_DEPTH = 64;

function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === MAX_DEPTH || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}

/** An empty body reads as `{}`. */
export function readBody(text: string): unknown {
  let data: unknown;
  try {
    data = JSON.parse(text.trim() || "{}");
  } catch (error) {
    // The parser's message quotes the body, which may hold a secret. Only its position is passed on.
    const position = /at position \d+/.exec(String(error))?.[0];
    throw new Problem(400, "unreadable", `The body is not JSON${position ? `: it goes wrong ${position}` : ""}.`);
  }
  if (isTooDeep(data)) throw new Problem(400, "unreadable", `The body nests more than ${MAX_DEPTH} levels deep.`);
  return data;
}
