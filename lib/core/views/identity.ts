import { z } from "zod";
import { Actor } from "../config/tokens.ts";

export const IdentityView = Actor.pick({ name: true, role: true, clusters: true, person: true })
  .extend({ asOf: z.iso.datetime().describe("The service's clock.") })
  .meta({ id: "Identity" });
export type IdentityView = z.infer<typeof IdentityView>;
