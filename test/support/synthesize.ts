import type { TestProject } from "vitest/node";
import { synthesizeDefinitions } from "../../infra/definitions.ts";
import type { Definitions } from "../../lib/core/asl.ts";

declare module "vitest" {
  interface ProvidedContext {
    definitions: Definitions;
  }
}

/** Synthesizes the state machines once, for every scenario. */
export default function synthesize(project: TestProject) {
  project.provide("definitions", synthesizeDefinitions());
}
