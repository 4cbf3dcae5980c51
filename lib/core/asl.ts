import { z } from "zod";
import { WORKFLOWS } from "./workflow.ts";

const Edge = z.looseObject({ Next: z.string(), Comment: z.string().optional() });

const State = z.looseObject({
  Type: z.string(),
  Resource: z.string().optional(),
  Next: z.string().optional(),
  Default: z.string().optional(),
  Choices: z.array(Edge).optional(),
  Catch: z.array(Edge).optional(),
});

/** As much of the Amazon States Language as Muster itself reads. The rest passes through. */
export const Definition = z.looseObject({ StartAt: z.string(), States: z.record(z.string(), State) });
export type Definition = z.infer<typeof Definition>;

export const Definitions = z.record(z.enum(WORKFLOWS), Definition);
export type Definitions = z.infer<typeof Definitions>;
