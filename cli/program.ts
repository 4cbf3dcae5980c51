import { Command, CommanderError } from "commander";
import { MusterError } from "../lib/client/index.ts";
import { messageOf } from "../lib/core/errors.ts";
import { VERSION } from "../lib/core/version.ts";
import { registerApprovals } from "./commands/approvals.ts";
import { registerBackup } from "./commands/backup.ts";
import { registerChat } from "./commands/chat.ts";
import { registerCompletion } from "./commands/completion.ts";
import { registerDemo } from "./commands/demo.ts";
import { registerDoctor } from "./commands/doctor.ts";
import { registerDrift } from "./commands/drift.ts";
import { registerHealth } from "./commands/health.ts";
import { registerHistory } from "./commands/history.ts";
import { registerInit } from "./commands/init.ts";
import { registerInventory } from "./commands/inventory.ts";
import { registerLookUps } from "./commands/look-ups.ts";
import { registerNodes } from "./commands/nodes.ts";
import { registerOperations } from "./commands/operations.ts";
import { registerRecoveryCommands } from "./commands/recovery.ts";
import { registerRequests } from "./commands/requests.ts";
import { registerSchedules } from "./commands/schedules.ts";
import { registerServe } from "./commands/serve.ts";
import { registerSimulate } from "./commands/simulate.ts";
import { registerStacks } from "./commands/stacks.ts";
import { registerToken } from "./commands/token.ts";
import { registerValidate } from "./commands/validate.ts";
import { Context, type Host } from "./context.ts";
import { EXIT, type ExitCode, exitCodeOfError } from "./exit.ts";
import type { Register } from "./options.ts";
import { type Line, styled, textOf } from "./output/screen.ts";

/** Every command, under its heading in the help. */
const COMMANDS: Record<string, Register[]> = {
  "Change nodes:": [registerRequests, registerSchedules],
  "Apply templates:": [registerStacks],
  "Follow and fix operations:": [registerOperations, registerRecoveryCommands, registerApprovals],
  "Look around:": [registerInventory, registerNodes, registerHealth, registerHistory, registerDrift, registerLookUps],
  "Set up and run:": [
    registerInit,
    registerDoctor,
    registerValidate,
    registerToken,
    registerServe,
    registerBackup,
    registerSimulate,
    registerDemo,
    registerChat,
    registerCompletion,
  ],
};

const HINTS: Record<string, string> = {
  unreachable: "Check MUSTER_URL, and that the service is running. `muster serve` starts it.",
  "unexpected-reply": "Check MUSTER_URL.",
};

export function createProgram(context: Context): Command {
  const { stdout, stderr } = context.host;
  const program = new Command("muster")
    .description("Joins, moves, patches, repairs, scales and removes Kubernetes nodes.")
    .version(VERSION)
    .helpCommand(false)
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
      outputError: (text, write) => write(text.split("\n").map(textOf).join("\n")),
    })
    .addHelpText("after", "\nMUSTER_URL and MUSTER_TOKEN name the service. For a tour without one, run: muster demo");
  for (const [heading, registers] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const register of registers) register(program, context);
  }
  return program;
}

function errorLines(error: unknown): Line[] {
  const [first = "", ...rest] = messageOf(error).split("\n");
  const lines: Line[] = [[styled("red", "error: "), first], ...rest];
  if (!(error instanceof MusterError)) return lines;
  const untold = error.faults.filter(({ message }) => !error.message.includes(message));
  const hint = error.status === 401 && !error.message.includes("OIDC") ? "Check MUSTER_TOKEN." : HINTS[error.code];
  return [...lines, ...untold.map(({ path, message }) => `  ${path}: ${message}`), ...(hint ? [hint] : [])];
}

export async function run(words: string[], host: Host): Promise<ExitCode> {
  const context = new Context(host);
  try {
    await createProgram(context).parseAsync(words, { from: "user" });
    return context.exitCode;
  } catch (error) {
    // Commander has already said what it had to.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.succeeded : EXIT.badInput;
    context.err.print(errorLines(error));
    return exitCodeOfError(error);
  }
}
