import type { z } from "zod";
import { fields, name } from "../input/fields.ts";

export const Rejection = fields({ reason: name.optional().describe("Recorded in the operation's events.") });
export type Rejection = z.infer<typeof Rejection>;
