import { Option } from "commander";
import { allItems, type OperationQuery, type OperationSummary } from "../../lib/client/index.ts";
import { wholeNumber } from "../../lib/core/input/fields.ts";
import { KINDS } from "../../lib/core/requests/request.ts";
import { Status } from "../../lib/core/views/operation.ts";
import { titleOf } from "../../lib/core/views/phrases.ts";
import { exitCodeOfStatus } from "../exit.ts";
import { addWaitFlags, type FollowFlags, follow } from "../flow/follow.ts";
import { checkedBy, jsonOption, type Register } from "../options.ts";
import { duration } from "../output/layout.ts";
import { type ListFlags, printList } from "../output/list.ts";
import { stateWord, targetLines, verdictLines } from "../output/operation.ts";
import { styled } from "../output/screen.ts";

function outcomesOf({ outcomes = {} }: OperationSummary): string {
  return Object.entries(outcomes)
    .map(([outcome, count]) => `${count} ${outcome}`)
    .join(", ");
}

export const registerOperations: Register = (program, context) => {
  program
    .command("status")
    .description("show where an operation stands")
    .argument("<ID>")
    .option("--verbose", "give every machine a line of its own")
    .addOption(jsonOption("the operation"))
    .action(async (id: string, flags: { json?: boolean; verbose?: boolean }) => {
      const operation = await context.client().getOperation(id);
      context.exitCode = exitCodeOfStatus(operation.status);
      if (flags.json) return context.out.printJson(operation);
      const { actor, source, createdAt, retryOf, targets } = operation;
      const origin = `by ${actor} (${source}) at ${createdAt}${retryOf ? `, a retry of ${retryOf}` : ""}`;
      context.out.printWrapped([
        [styled("bold", operation.id), `  ${titleOf(operation)}  `, styled("dim", origin)],
        ...targetLines(targets, flags.verbose),
        "",
      ]);
      context.out.printWrapped(verdictLines(operation));
    });

  addWaitFlags(program.command("wait").description("follow an operation to its end").argument("<ID>")).action(
    (id: string, flags: FollowFlags) => follow(context, flags, () => context.client().getOperation(id)),
  );

  program
    .command("list")
    .description("list operations, newest first")
    .addOption(new Option("--status <STATUS>", "only those with this status").choices(Status.options))
    .addOption(new Option("--kind <KIND>", "only those of this kind").choices(KINDS))
    .option("--cluster <CLUSTER>", "only those on this cluster")
    .option("--limit <N>", "at most this many", checkedBy(wholeNumber(1, 100_000)), 20)
    .addOption(jsonOption("the list"))
    .action(async ({ json, limit, ...filter }: OperationQuery & ListFlags) => {
      const client = context.client();
      const operations = await allItems((page) => client.listOperations({ ...filter, ...page }), limit);
      printList(context, { json }, "operations", operations, {
        ID: ({ id }) => id,
        KIND: ({ kind }) => kind,
        CLUSTER: ({ cluster }) => cluster,
        STATUS: ({ status }) => stateWord(status),
        AGE: ({ createdAt }) => duration(createdAt),
        BY: ({ actor }) => actor,
        OUTCOMES: outcomesOf,
      });
    });

  program
    .command("events")
    .description("tell an operation's story, step by step")
    .argument("<ID>")
    .addOption(jsonOption("the list"))
    .action(async (id: string, flags: ListFlags) => {
      const client = context.client();
      printList(context, flags, "events", await allItems((page) => client.listEvents(id, page)), {
        TIME: ({ at }) => at,
        STATE: ({ status, outcome, phase, type }) => {
          const state = status ?? outcome;
          return state ? stateWord(state) : (phase ?? type);
        },
        MESSAGE: ({ message }) => message,
      });
    });
};
