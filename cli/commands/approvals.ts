import type { OperationView } from "../../lib/client/index.ts";
import { requestLine } from "../../lib/core/chat/request-line.ts";
import { counted, someOf, titleOf } from "../../lib/core/views/phrases.ts";
import { EXIT } from "../exit.ts";
import { canAsk, confirm } from "../flow/confirm.ts";
import { addFollowFlags, type FollowFlags, follow } from "../flow/follow.ts";
import { jsonOption, type Register, withExamples } from "../options.ts";
import { details } from "../output/layout.ts";
import { type Line, styled } from "../output/screen.ts";

const MAX_NAMED = 20;

function askedLines(operation: OperationView): Line[] {
  const {
    actor,
    source,
    createdAt,
    targets,
    request,
    approval: { nodeCount = 0, erases = [], releaseCount } = {},
  } = operation;
  const ids = targets.map(({ id }) => id);
  const facts = {
    Request: `${titleOf(operation)}, ${counted(nodeCount, "node")}`,
    "Asked by": `${actor} (${source}) at ${createdAt}`,
    Machines: someOf(ids, MAX_NAMED),
    Erases: erases.length > 0 ? styled("red", `${erases.join(" and ")} disks`) : undefined,
    Destroys: releaseCount ? styled("red", `${counted(releaseCount, "machine")} that the pool bought`) : undefined,
  };
  return [...details(facts), ...[requestLine(request) ?? []].flat(), ""];
}

export const registerApprovals: Register = (program, context) => {
  const approve = addFollowFlags(program.command("approve").description("let somebody else's operation run"))
    .argument("<ID>")
    .option("-y, --yes", "do not ask; without a terminal it never does")
    .action(async (id: string, flags: FollowFlags & { yes?: boolean }) => {
      const client = context.client();
      const screen = context.screen(flags);
      const operation = await client.getOperation(id);
      if (operation.status === "awaiting-approval") {
        screen.printWrapped(askedLines(operation));
        if (!flags.yes && canAsk(context, screen) && !(await confirm(context, screen, "Approve it?"))) {
          context.exitCode = EXIT.didNot;
          return screen.print(["It is still waiting."]);
        }
      }
      await follow(context, flags, () => client.approve(id));
    });
  withExamples(approve, ["list --status awaiting-approval", "approve op-0123456789abcdef0123"]);

  program
    .command("reject")
    .description("turn down an operation that awaits approval")
    .argument("<ID>")
    .option("--reason <TEXT>", "recorded in the operation's events")
    .option("-y, --yes", "accepted for scripts; this command never asks")
    .addOption(jsonOption("the operation"))
    .action(async (id: string, { reason, json }: { reason?: string; json?: boolean }) => {
      const operation = await context.client().reject(id, { reason });
      if (json) context.out.printJson(operation);
      else context.out.print([[styled("bold", operation.id), `  ${operation.error?.message ?? operation.status}`]]);
    });
};
