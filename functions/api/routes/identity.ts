import { isoTime } from "../../../lib/core/clock.ts";
import { IdentityView } from "../../../lib/core/views/identity.ts";
import { type Route, route } from "../route.ts";

export const identityRoute: Route = route({
  method: "get",
  path: "/v1/me",
  operationId: "getIdentity",
  summary: "Say whose token this is, and what it may do",
  role: "viewer",
  reply: IdentityView,
  async handle({ deps, actor: { name, role, clusters, person } }) {
    return { name, role, clusters, person, asOf: isoTime(deps.clock.now()) };
  },
});
