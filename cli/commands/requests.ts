import { type Command, Option } from "commander";
import type { RequestCommand } from "../../lib/core/commands/build.ts";
import { buildRequest, REQUEST_COMMANDS } from "../../lib/core/commands/build.ts";
import { CONSENT_FLAGS } from "../../lib/core/commands/flags.ts";
import type { Flag, Invocation } from "../../lib/core/commands/grammar.ts";
import { decodeText } from "../../lib/core/input/document.ts";
import { readRequestOrIds, readRequestOrMachines } from "../../lib/core/input/id-list.ts";
import type { Request } from "../../lib/core/requests/request.ts";
import type { Context } from "../context.ts";
import { UsageError } from "../exit.ts";
import { addProposalFlags, type Proposal, type ProposalFlags, propose, termsOf } from "../flow/propose.ts";
import { inputName, type Register, readInput, withExamples } from "../options.ts";

interface Flags extends ProposalFlags {
  file?: string;
  scriptFile?: string;
}

/** Adds the flags as options, and returns the record in which their values will gather. */
export function addFlags(command: Command, flags: Flag[]): Invocation["flags"] {
  const given: Invocation["flags"] = {};
  for (const { name, short, placeholder, repeats, isScript, description } of flags) {
    const spelling = [short && `-${short},`, `--${name}`, placeholder && `<${placeholder}>`].filter(Boolean).join(" ");
    command.addOption(new Option(spelling, repeats ? `${description}; may be repeated` : description));
    command.on(`option:${name}`, (text = "") => {
      given[name] = [...(given[name] ?? []), text];
    });
    if (isScript) command.option("--script-file <FILE>", "the same, from a plain file");
  }
  return given;
}

export function proposalOf(context: Context, grammar: RequestCommand, request: Request): Proposal {
  const client = context.client();
  return {
    terms: termsOf(request),
    takesConsent: grammar.flags.includes(CONSENT_FLAGS.confirmDiskWipe),
    plan: (terms) => client.plan({ ...request, ...terms }),
    submit: (terms, idempotencyKey) => client.submit({ ...request, ...terms }, { idempotencyKey }),
  };
}

async function readFile(
  context: Context,
  { machinesFile }: RequestCommand,
  path: string,
): Promise<Pick<Invocation, "file" | "ids">> {
  const subject = inputName(path);
  return (machinesFile ? readRequestOrMachines : readRequestOrIds)(
    decodeText(await readInput(context, path), subject),
    subject,
  );
}

export function addRequestCommand(program: Command, context: Context, grammar: RequestCommand): void {
  const command = program
    .command(grammar.name)
    .description(grammar.summary)
    .usage(`${grammar.usage} [options]`)
    .argument("[words...]")
    .optionsGroup("The request:")
    .option(
      "-f, --file <FILE>",
      `a request in YAML or JSON, or ${grammar.machinesFile ? "machines in CSV" : "a list of ids"}; - is standard input; words and flags go on top`,
    );
  const given = addFlags(command, grammar.flags);
  addProposalFlags(command, grammar.machinesFile === "required" ? "table" : "summary").action(
    async (words: string[], flags: Flags) => {
      const { file: path, scriptFile } = flags;
      if (words.length === 0 && path === undefined) command.help({ error: true });
      const filed = path === undefined ? {} : await readFile(context, grammar, path);
      const scriptFlag = grammar.flags.find(({ isScript }) => isScript)?.name;
      if (scriptFile !== undefined && scriptFlag !== undefined) {
        const script = Buffer.from(await readInput(context, scriptFile)).toString("base64");
        if (script === "") throw new UsageError(`The script ${scriptFile} is empty.`);
        given[scriptFlag] = [...(given[scriptFlag] ?? []), script];
      }
      const request = buildRequest(grammar, { words, flags: given, ...filed });
      await propose(context, proposalOf(context, grammar, request), flags);
    },
  );
  const examples = grammar.examples.map((example) => `${grammar.name} ${example}`);
  withExamples(command, examples);
}

/** A command for each entry of the table that chat shares. */
export const registerRequests: Register = (program, context) => {
  for (const grammar of REQUEST_COMMANDS) addRequestCommand(program, context, grammar);
};
