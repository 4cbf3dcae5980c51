import { expect } from "vitest";
import { InvalidInput } from "../../lib/core/errors.ts";

/** The messages, by path, of the `InvalidInput` that `read` must throw. */
export function faultsFrom(read: () => unknown) {
  try {
    read();
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return Object.fromEntries(error.faults.map(({ path, message }) => [path, message]));
  }
  return expect.unreachable("the input was accepted");
}
