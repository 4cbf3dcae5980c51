import { json, type Reply } from "../http.ts";

/** Alibaba Cloud publishes few of ACK's codes. Those that start with `Simulated` stand in for unknown ones. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** ACK's own errors have lower-case keys; those of the gateway and of ECS have capitals. */
  toReply(requestId: string, spelling: "lower" | "capital", headers?: Record<string, string>): Reply {
    const { status, code, message } = this;
    const body =
      spelling === "lower" ? { requestId, code, message } : { RequestId: requestId, Code: code, Message: message };
    return json(status, body, headers);
  }
}
