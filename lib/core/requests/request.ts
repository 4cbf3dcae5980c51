import { z } from "zod";
import { InvalidInput } from "../errors.ts";
import { isRecord, respell } from "../input/fields.ts";
import { didYouMean } from "../input/nearest.ts";
import { parseInput } from "../input/parse.ts";
import { ConfigureRequest } from "./configure.ts";
import { JoinRequest } from "./join.ts";
import { MoveRequest } from "./move.ts";
import { RemoveRequest } from "./remove.ts";
import { ScaleRequest } from "./scale.ts";
import { ApplyRequest, DestroyRequest } from "./stacks.ts";

export const REQUESTS = {
  join: JoinRequest,
  configure: ConfigureRequest,
  remove: RemoveRequest,
  move: MoveRequest,
  scale: ScaleRequest,
  apply: ApplyRequest,
  destroy: DestroyRequest,
};

export type Kind = keyof typeof REQUESTS;
export type RequestOf<K extends Kind> = z.infer<(typeof REQUESTS)[K]>;
export type Request = RequestOf<Kind>;

export const KINDS = Object.keys(REQUESTS) as [Kind, ...Kind[]];

/** For requests that Muster wrote itself. What a person wrote goes through `parseRequest`, for its messages. */
export const Request: z.ZodType<Request, unknown> = z.union(Object.values(REQUESTS));

/** Checks a request from any trigger. `impliedKind` stands in for a missing `kind`. */
export function parseRequest(input: unknown, impliedKind: Kind = "join"): Request {
  const subject = "The request";
  const request = respell(input, ["kind"]);
  if (!isRecord(request)) throw new InvalidInput(subject, [{ path: "", message: "must be a map of fields" }]);
  const written = request.kind ?? impliedKind;
  const kind = KINDS.find((known) => typeof written === "string" && known === written.toLowerCase());
  if (kind === undefined) {
    const hint = typeof written === "string" ? didYouMean(written, KINDS) : "";
    throw new InvalidInput(subject, [{ path: "kind", message: `must be one of ${KINDS.join(", ")}${hint}` }]);
  }
  return parseInput(REQUESTS[kind], { ...request, kind }, subject);
}
