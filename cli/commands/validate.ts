import { Option } from "commander";
import { parseConfig } from "../../lib/core/config/config.ts";
import { InvalidInput } from "../../lib/core/errors.ts";
import { decodeText, readDocument } from "../../lib/core/input/document.ts";
import { foldName, isRecord } from "../../lib/core/input/fields.ts";
import { KINDS, type Kind, parseRequest } from "../../lib/core/requests/request.ts";
import { counted } from "../../lib/core/views/phrases.ts";
import { readTemplate, templateFormatOf } from "../../lib/templates/read-template.ts";
import { EXIT, UsageError } from "../exit.ts";
import { collect, inputName, jsonOption, type Register, readInput, withExamples } from "../options.ts";
import { type Line, styled } from "../output/screen.ts";
import { FORMAT_NAMES, readingLines } from "../output/template.ts";
import { type TemplateFlags, templateInputs, withTemplateOptions } from "../template-options.ts";

interface Flags extends TemplateFlags {
  file?: string[];
  kind?: Kind | "config";
  json?: boolean;
}

interface Verdict {
  /** What the file turned out to be: `join request`. */
  description: string;
  /** As Muster understands it, with every default filled in. */
  contents: unknown;
  details?: Line[];
}

const CONFIG_SECTIONS = ["accounts", "clusters", "tokens"];

function isConfig(document: unknown): boolean {
  return isRecord(document) && Object.keys(document).some((key) => CONFIG_SECTIONS.includes(foldName(key)));
}

function checkTemplate(text: string, flags: Flags): Verdict {
  const reading = readTemplate(text, templateInputs(flags));
  const { secrets: _, ...contents } = reading;
  const description = `${FORMAT_NAMES[reading.format]} template (${counted(reading.resources.length, "resource")})`;
  return { description, contents, details: readingLines(reading) };
}

function check(bytes: Uint8Array, name: string, flags: Flags): Verdict {
  const { kind } = flags;
  const text = decodeText(bytes, name);
  if (templateFormatOf(text)) return checkTemplate(text, flags);
  if (flags.param || flags.existing || flags.skip) {
    throw new UsageError(`--param, --existing and --skip are for templates, and ${name} is not one.`);
  }
  const document = readDocument(bytes, name);
  if (kind === "config" || (kind === undefined && isConfig(document))) {
    const config = parseConfig(document);
    const sizes = [
      counted(Object.keys(config.accounts).length, "account"),
      counted(Object.keys(config.clusters).length, "cluster"),
      counted(config.tokens.length, "token"),
    ];
    return { description: `config (${sizes.join(", ")})`, contents: config };
  }
  const request = parseRequest(document, kind);
  return { description: `${request.kind} request`, contents: request };
}

export const registerValidate: Register = (program, context) => {
  const command = program
    .command("validate")
    .description("check requests, templates and configs, with no server")
    .argument("[FILE...]")
    .option("-f, --file <FILE>", "a file in YAML or JSON, or - for standard input", collect)
    .addOption(new Option("--kind <KIND>", "what a file without a kind holds").choices([...KINDS, "config"]))
    .addOption(jsonOption("each file, with its defaults filled in,"))
    .action(async (words: string[], flags: Flags) => {
      const paths = [...(flags.file ?? []), ...words];
      if (paths.length === 0) throw new UsageError("Name a file to check: muster validate -f request.yaml");
      for (const path of paths) {
        const name = inputName(path);
        try {
          const { description, contents, details = [] } = check(await readInput(context, path), name, flags);
          if (flags.json) context.out.printJson(contents);
          else context.out.print([[styled("green", "✓"), ` ${name} is a valid ${description}`], ...details]);
        } catch (error) {
          if (!(error instanceof InvalidInput)) throw error;
          const faults = error.faults.map(({ path, message }) => `    ${path ? `${path}: ` : ""}${message}`);
          context.err.print([[styled("red", "✗"), ` ${name} is not valid:`], ...faults]);
          context.exitCode = EXIT.badInput;
        }
      }
    });
  withExamples(withTemplateOptions(command), [
    "validate -f join.yaml",
    "validate -f cluster.ros.yaml --param Env=prod",
    "validate muster.yaml requests/*.yaml",
  ]);
};
