import { handle } from "hono/aws-lambda";
import { createApi } from "../api/app.ts";
import { lambdaHandler } from "./wiring.ts";

export const handler = lambdaHandler("api", (deps) => handle(createApi(deps)));
