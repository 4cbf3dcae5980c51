import { z } from "zod";
import { isRecord } from "../../lib/core/input/fields.ts";
import { VERSION } from "../../lib/core/version.ts";
import { ProblemView } from "../../lib/core/views/envelopes.ts";
import type { Route } from "./route.ts";

type Json = Record<string, unknown>;

const IDEMPOTENCY_KEY = {
  name: "Idempotency-Key",
  in: "header",
  description: "A repeat with the same key and body returns the same operation.",
  schema: { type: "string", maxLength: 255 },
};

/** Converts schemas, and gathers those that have an id as the document's components. */
class Components {
  readonly schemas: Json = {};

  convert(schema: z.ZodType): Json {
    const text = JSON.stringify(z.toJSONSchema(z.object({ root: schema }), { io: "input", unrepresentable: "any" }));
    const { properties, $defs } = JSON.parse(text.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(this.schemas, $defs);
    return properties.root;
  }

  content(schema: z.ZodType, mediaType = "application/json"): Json {
    return { [mediaType]: { schema: this.convert(schema) } };
  }
}

function parametersOf({ path, query, takesIdempotencyKey }: Route, components: Components): Json[] {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const properties = query && components.convert(query).properties;
  const inQuery = Object.entries(isRecord(properties) ? properties : {}).map(([name, schema]) => ({
    name,
    in: "query",
    schema,
  }));
  return [...inPath, ...inQuery, ...(takesIdempotencyKey ? [IDEMPOTENCY_KEY] : [])];
}

export function openApiDocument(routes: Route[]): Json {
  const components = new Components();
  const paths: Record<string, Json> = {};
  for (const route of routes) {
    const { path, method, operationId, summary, role, status = 200, body, reply } = route;
    const operation = {
      operationId,
      summary,
      description: `Takes the ${role} role.`,
      parameters: parametersOf(route, components),
      requestBody: body && { content: components.content(body) },
      responses: {
        [status]: { description: status === 202 ? "Accepted" : "OK", content: components.content(reply) },
        default: { description: "A problem", content: components.content(ProblemView, "application/problem+json") },
      },
    };
    paths[path] = { ...paths[path], [method]: operation };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Muster", version: VERSION },
    security: [{ token: [] }],
    paths,
    components: { schemas: components.schemas, securitySchemes: { token: { type: "http", scheme: "bearer" } } },
  };
}
