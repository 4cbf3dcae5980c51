/** The errors that every BytePlus service shares, with their HTTP status and `CodeN`. */
const COMMON = {
  MissingParameter: [400, 100002],
  MissingAuthenticationToken: [401, 100003],
  MissingRequestInfo: [400, 100004],
  InvalidTimestamp: [400, 100006],
  ServiceNotFound: [404, 100007],
  InvalidActionOrVersion: [404, 100008],
  InvalidAccessKey: [401, 100009],
  SignatureDoesNotMatch: [401, 100010],
  InternalError: [500, 100014],
  InternalServiceTimeout: [504, 100016],
  FlowLimitExceeded: [429, 100018],
  MethodNotAllowed: [405, 100020],
  InvalidAuthorization: [400, 100024],
  InvalidCredential: [400, 100025],
  InvalidSecretToken: [401, 100026],
} as const;

export class Refusal extends Error {
  override name = "Refusal";
  readonly status: number;
  readonly code: string;
  readonly codeN: number | undefined;

  constructor(status: number, code: string, message: string, codeN?: number) {
    super(message);
    this.status = status;
    this.code = code;
    this.codeN = codeN;
  }
}

export function commonRefusal(code: keyof typeof COMMON, message: string): Refusal {
  const [status, codeN] = COMMON[code];
  return new Refusal(status, code, message, codeN);
}

export function notFound(kind: string, id: string): Refusal {
  return new Refusal(404, `NotFound.${kind}`, `The ${kind} ${id} is not found.`);
}
