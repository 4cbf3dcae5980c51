import { z } from "zod";
import { Conflict, Denied, Rejected, Throttled, Unavailable } from "../../core/errors.ts";
import { parseJson } from "../../core/input/json.ts";
import type { HttpResponse } from "../../core/ports/transport.ts";
import { looseList, looseText, readReply } from "../read-reply.ts";

const MAX_MESSAGE_LENGTH = 1000;

const Cause = z.object({ reason: looseText, message: looseText, field: looseText });
const Status = z.object({
  kind: z.literal("Status"),
  reason: looseText,
  message: looseText,
  details: z.object({ causes: looseList(Cause) }).optional(),
});

/** The API server's answer to one request, whether good or bad. */
export class Answer {
  private readonly data: unknown;
  /** Absent from an error that a proxy in front of the server wrote. */
  private readonly status: z.infer<typeof Status> | undefined;

  constructor(
    /** What was asked, such as "list nodes". */
    private readonly action: string,
    private readonly response: HttpResponse,
  ) {
    this.data = parseJson(response.body);
    this.status = Status.safeParse(this.data).data;
  }

  get code(): number {
    return this.response.status;
  }

  get message(): string {
    return this.status?.message?.slice(0, MAX_MESSAGE_LENGTH) ?? `HTTP ${this.code}`;
  }

  get causes(): z.infer<typeof Cause>[] {
    return this.status?.details?.causes ?? [];
  }

  /** Only the API server's own word counts: a proxy's 404 says nothing about the object. */
  get isNotFound(): boolean {
    return this.status?.reason === "NotFound";
  }

  /** Whether the object with the uid in a precondition is no more, though another may have its name. */
  get isGone(): boolean {
    return this.isNotFound || (this.code === 409 && /\bUID\b/.test(this.message));
  }

  /** The body of a success. Anything else is thrown as the error that tells the caller what to do next. */
  read<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    if (this.code >= 300) throw this.toError();
    return readReply(schema, this.data, `The Kubernetes call to ${this.action}`);
  }

  private toError(): Error {
    const message = `Kubernetes would not ${this.action}: ${this.message}`;
    if (this.code === 401 || this.code === 403) return new Denied(message);
    if (this.code === 429) return new Throttled(message, Number(this.response.headers["retry-after"]) || undefined);
    if (this.code === 409 || this.code === 410) return new Conflict(message);
    if (this.code >= 500 || this.status === undefined) return new Unavailable(message);
    return new Rejected(this.status.reason ?? String(this.code), message);
  }
}
