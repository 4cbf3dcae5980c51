import type { Actor } from "../../lib/core/config/tokens.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import type { Address, Answer, Exchange } from "../../lib/core/records/chat.ts";

/** A command that is being carried out. Whatever takes one may be run again, so it must be safe to repeat. */
export interface Turn {
  deps: Dependencies;
  exchange: Exchange;
  actor: Actor;
}

/** The answer, and how its address differs from a new message in the command's channel. */
export interface Result extends Pick<Address, "messageId" | "isPrivate"> {
  answer: Answer;
}
