import type { Dependencies } from "../../core/ports/dependencies.ts";
import type { Transport } from "../../core/ports/transport.ts";

export interface ChatContext extends Pick<Dependencies, "config" | "clock" | "secrets" | "store"> {
  transport: Transport;
}
