/** An answer other than a success, in one of the four shapes that Huawei Cloud uses. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly body: object,
    readonly headers: Record<string, string> = {},
  ) {
    super(`HTTP ${status}`);
  }
}

/** CCE as it answers in practice: two generic codes, and the cause only in `message`. */
export function invalid(message: string, errorCode = "CCE.01400001"): Refusal {
  return new Refusal(400, {
    kind: "Status",
    apiVersion: "v1",
    metadata: {},
    status: "Failure",
    code: 400,
    errorCode,
    errorMessage: "Invalid request.",
    error_code: "CCE_CM.0004",
    error_msg: "Request is invalid",
    message,
    reason: "BadRequest",
  });
}

/** CCE as its manual has it. The status is part of the code. */
export function documented(errorCode: string, errorMessage: string): Refusal {
  return new Refusal(Number(errorCode.slice(6, 9)), { errorCode, errorMessage });
}

export function notFound(): Refusal {
  return documented("CCE.01404001", "Resource not found.");
}

export function fromGateway(status: number, code: string, message: string, headers?: Record<string, string>): Refusal {
  return new Refusal(status, { error_code: code, error_msg: message }, headers);
}

export function fromEcs(status: number, code: string, message: string): Refusal {
  return new Refusal(status, { error: { code, message } });
}
