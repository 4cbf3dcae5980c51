import type { Failure } from "../../core/errors.ts";

/** The leftover of an order that could not be taken back. */
export function stillBuying({ name }: { name: string }, reason: string): Failure {
  const message = `The pool ${name} may want more nodes than it has, and then buys them later, unlabelled. Lower its desired size, or scale again. ${reason}`;
  return { code: "pool-will-buy", message };
}
