import { z } from "zod";
import { ApiError } from "../errors.ts";
import { type Action, check, REGION } from "../gateway.ts";

const NUMBERED = /^(\w+)\.([1-9]\d?|100)(?:\.(\w+))?$/;

type Parsed<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** An action in the style of ECS and VPC. It refuses every key that it does not know. */
export function rpc<Shape extends z.ZodRawShape>(shape: Shape, serve: (query: Parsed<Shape>) => object): Action {
  const schema = z.strictObject(shape);
  return {
    route: "POST /",
    serve({ query }) {
      const { RegionId, ...rest } = check(z.record(z.string(), z.string()), query);
      check(z.object({ RegionId: z.literal(REGION) }), { RegionId });
      return serve(check(schema, gatherLists(rest)));
    },
  };
}

/** An action that takes a `ClientToken`: the same token and arguments get the first answer again. */
export function idempotentRpc<Shape extends z.ZodRawShape>(
  shape: Shape,
  serve: (query: Parsed<Shape>) => object,
): Action {
  const action = rpc(shape, serve);
  const answers = new Map<string, { asked: string; answer: object }>();
  return {
    route: action.route,
    serve(input) {
      const { ClientToken, ...query } = check(
        z.looseObject({ ClientToken: z.string().max(64).optional() }),
        input.query,
      );
      const asked = JSON.stringify(Object.entries(query).sort());
      const earlier = ClientToken ? answers.get(ClientToken) : undefined;
      if (earlier && earlier.asked !== asked) {
        throw new ApiError(400, "IdempotentParameterMismatch", "The token was used with other arguments.");
      }
      const answer = earlier?.answer ?? action.serve({ ...input, query });
      if (ClientToken) answers.set(ClientToken, { asked, answer });
      return answer;
    },
  };
}

/** `Tag.1.Key=a` becomes `{Tag: [{Key: "a"}]}`, and `TagKey.1=a` becomes `{TagKey: ["a"]}`. */
function gatherLists(query: Record<string, string>): object {
  const plain = new Map<string, string>();
  const lists = new Map<string, (string | object)[]>();
  for (const [key, value] of Object.entries(query)) {
    const [, name, number, field] = NUMBERED.exec(key) ?? [];
    if (name === undefined) {
      plain.set(key, value);
      continue;
    }
    const list = lists.get(name) ?? [];
    const index = Number(number) - 1;
    list[index] = field === undefined ? value : Object.assign({}, list[index], { [field]: value });
    lists.set(name, list);
  }
  return Object.fromEntries([...plain, ...lists]);
}
