import type { Command } from "commander";
import type { TemplateInputs } from "../lib/core/resources/reading.ts";
import { UsageError } from "./exit.ts";
import { collect } from "./options.ts";

export interface TemplateFlags {
  param?: string[];
  existing?: string[];
  skip?: string[];
}

export function withTemplateOptions(command: Command): Command {
  return command
    .option("--param <NAME=VALUE>", "a template's parameter", collect)
    .option("--existing <NAME=ID>", "a template's resource that exists; or NAME.Attribute=VALUE", collect)
    .option("--skip <NAME>", "a template's resource to leave out", collect);
}

/** A pair is never quoted in a message, since it may hold a password. */
function readPairs(flag: string, pairs: string[] = []): Record<string, string> {
  const values = new Map<string, string>();
  for (const pair of pairs) {
    const end = pair.indexOf("=");
    const name = pair.slice(0, Math.max(end, 0)).trim();
    if (name === "") throw new UsageError(`Each ${flag} must be written as NAME=VALUE.`);
    if (values.has(name)) throw new UsageError(`${flag} gives ${name} twice; keep one.`);
    values.set(name, pair.slice(end + 1));
  }
  return Object.fromEntries(values);
}

export function templateInputs({ param, existing, skip }: TemplateFlags): TemplateInputs {
  return { parameters: readPairs("--param", param), existing: readPairs("--existing", existing), skip };
}
