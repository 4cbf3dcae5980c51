import { fileURLToPath } from "node:url";
import { handle } from "hono/aws-lambda";
import { createApi } from "../api/app.ts";
import { serveConsole } from "../api/console.ts";
import { lambdaHandler } from "./wiring.ts";

// The build puts the console beside this bundle.
const consoleFolder = fileURLToPath(new URL("console", import.meta.url));

export const handler = lambdaHandler("api", (deps) => handle(serveConsole(createApi(deps), consoleFolder)));
