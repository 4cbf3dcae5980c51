import { Option } from "commander";
import { allItems } from "../../lib/client/index.ts";
import { isLoopback } from "../../lib/core/config/accounts.ts";
import { PLATFORM_TITLES, PLATFORMS, type PlatformName } from "../../lib/core/config/chat.ts";
import { wholeNumber } from "../../lib/core/input/fields.ts";
import { converse } from "../chat/converse.ts";
import { Room } from "../chat/room.ts";
import { type Speaker, StandIn } from "../chat/stand-in.ts";
import type { Context } from "../context.ts";
import { UsageError } from "../exit.ts";
import { checkedBy, jsonOption, type Register, withExamples } from "../options.ts";
import { type ListFlags, printList } from "../output/list.ts";
import { styled } from "../output/screen.ts";

/** The service says where it sends its messages, and that is where they are read. */
async function findStandIn(context: Context, platform: PlatformName): Promise<StandIn> {
  const { items } = await context.client().listChatPlatforms();
  const apiUrl = items.find((item) => item.platform === platform)?.apiUrl;
  if (apiUrl === undefined || !isLoopback(apiUrl)) {
    throw new UsageError(
      `This service's ${PLATFORM_TITLES[platform]} is not the simulator's. To try chat, run: muster serve --demo`,
    );
  }
  return new StandIn(new URL(apiUrl).origin, context.host.env.MUSTER_URL?.trim() ?? "");
}

export const registerChat: Register = (program, context) => {
  const chat = program
    .command("chat")
    .description("talk to the chat webhook, through a simulated Slack, Feishu or DingTalk")
    .addOption(new Option("--platform <PLATFORM>", "which to play").choices(PLATFORMS).default("slack"))
    .option("--user <ID>", "who speaks", "UADMIN")
    .option("--channel <ID>", "where", "CDEMO")
    .action(async (speaker: Speaker & { platform: PlatformName }) => {
      const room = new Room(await findStandIn(context, speaker.platform), speaker);
      context.err.print([
        `A simulated ${PLATFORM_TITLES[speaker.platform]} channel. Try: help, or: pools vke-demo`,
        styled(
          "dim",
          "Type a button's label to press it. /as UONCALL changes who speaks, /in ID where. Ctrl-D leaves.",
        ),
        "",
      ]);
      await converse(context, room);
    });
  withExamples(chat, ["chat", "chat --platform feishu --user UONCALL", "chat refusals"]);

  chat
    .command("refusals")
    .description("list the chat commands that were refused, newest first")
    .option("--limit <N>", "at most this many", checkedBy(wholeNumber(1, 100_000)), 20)
    .addOption(jsonOption("the list"))
    .action(async (flags: ListFlags & { limit: number }) => {
      const client = context.client();
      printList(context, flags, "refusals", await allItems((page) => client.listChatRefusals(page), flags.limit), {
        TIME: ({ at }) => at,
        PLATFORM: ({ platform }) => platform,
        USER: ({ user, team, userId = "?" }) => user ?? `${team}/${userId}`,
        CHANNEL: ({ channelId }) => channelId,
        COMMAND: ({ command }) => command,
        WHY: ({ message }) => message,
      });
    });
};
