import { createReadStream } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { z } from "zod";
import { messageOf } from "../lib/core/errors.ts";
import { MAX_DOCUMENT_BYTES } from "../lib/core/input/document.ts";
import type { Context } from "./context.ts";
import { UsageError } from "./exit.ts";

/** Adds a command, or a family of them, to the program. */
export type Register = (program: Command, context: Context) => void;

/** Lets commander read a value with one of the schemas that files are read with. */
export function checkedBy<T>(schema: z.ZodType<T>): (text: string) => T {
  return (text) => {
    const result = schema.safeParse(text);
    if (result.success) return result.data;
    throw new InvalidArgumentError(`It ${result.error.issues[0]?.message}.`);
  };
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function jsonOption(what: string): Option {
  return new Option("--json", `print ${what} as JSON`);
}

export function withExamples(command: Command, examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  muster ${example}`).join("\n")}`);
}

/** The bytes of a file, or of standard input for `-`. Reading stops just past the size that a parser would refuse. */
export async function readInput(context: Context, path: string): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === "-" ? context.host.stdin : createReadStream(path)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_DOCUMENT_BYTES) break;
    }
  } catch (error) {
    throw new UsageError(`Cannot read ${path} (${messageOf(error)})`);
  }
  return Buffer.concat(chunks);
}

export function inputName(path: string): string {
  return path === "-" ? "Standard input" : path;
}
