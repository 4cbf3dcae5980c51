import { z } from "zod";
import { STEPS } from "../../lib/core/workflow.ts";
import { stepHandlers } from "../steps/index.ts";
import { lambdaHandler } from "./wiring.ts";

// Every step's function runs this one bundle, and its environment says which step it is.
const { MUSTER_STEP } = z.object({ MUSTER_STEP: z.enum(STEPS) }).parse(process.env);

export const handler = lambdaHandler(MUSTER_STEP, (deps) => stepHandlers(deps)[MUSTER_STEP]);
