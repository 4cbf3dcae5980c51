import { Denied, type Failure, Refusal, Rejected } from "../core/errors.ts";

/** The failure that an error stands for, if asking again would only bring the same answer. */
export function lastingFailure(error: unknown): Failure | undefined {
  if (error instanceof Refusal) return error.failure;
  if (error instanceof Denied) return { code: "access-denied", message: error.message };
  if (error instanceof Rejected) return { code: "cloud-rejected", message: error.message };
  return undefined;
}
