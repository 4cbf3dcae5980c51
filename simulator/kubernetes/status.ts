import { json, type Reply } from "../http.ts";
import type { Cause } from "./validation.ts";

interface Details {
  name?: string;
  kind?: string;
  causes?: Cause[];
  retryAfterSeconds?: number;
}

/** A refusal, which the API sends as a Status object. */
export class Failure extends Error {
  override name = "Failure";
  readonly reply: Reply;

  constructor(code: number, reason: string | undefined, message: string, details?: Details) {
    super(message);
    const status = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure" };
    const wait = details?.retryAfterSeconds;
    this.reply = json(code, { ...status, message, reason, details, code }, wait ? { "retry-after": `${wait}` } : {});
  }
}

export function success(code: number, fields: object): Reply {
  return json(code, { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", ...fields });
}

export function badRequest(message: string): Failure {
  return new Failure(400, "BadRequest", message);
}

export function notFound(kind: string, name: string): Failure {
  return new Failure(404, "NotFound", `${kind} "${name}" not found`, { name, kind });
}

export function conflict(kind: string, name: string, why: string): Failure {
  return new Failure(409, "Conflict", `Operation cannot be fulfilled on ${kind} "${name}": ${why}`, { name, kind });
}

export function uidConflict(kind: "Node" | "Pod", name: string, expected: string, actual: string): Failure {
  const why = `the UID in the precondition (${expected}) does not match the UID in record (${actual}).`;
  return conflict(kind, name, `${why} The object might have been deleted and then recreated`);
}

export function invalidNode(name: string, causes: Cause[]): Failure {
  const faults = causes.map(({ field, message }) => `${field}: ${message}`).join(", ");
  return new Failure(422, "Invalid", `Node "${name}" is invalid: ${faults}`, { name, kind: "Node", causes });
}
