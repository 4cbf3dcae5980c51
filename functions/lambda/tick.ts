import { tick } from "../tick/tick.ts";
import { lambdaHandler } from "./wiring.ts";

export const handler = lambdaHandler("tick", (deps) => () => tick(deps));
