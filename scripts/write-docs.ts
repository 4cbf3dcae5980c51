import { readFileSync, writeFileSync } from "node:fs";
import { synthesizeDefinitions } from "../infra/definitions.ts";
import { generatedDocs, withGenerated } from "./generated-docs.ts";

for (const [path, part] of Object.entries(generatedDocs(synthesizeDefinitions()))) {
  writeFileSync(path, withGenerated(readFileSync(path, "utf8"), part));
}
