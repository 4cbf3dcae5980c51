import { operationMessage } from "../../lib/core/chat/operation-message.ts";
import type { ChatChannel } from "../../lib/core/config/chat.ts";
import type { Dependencies, Listener } from "../../lib/core/ports/dependencies.ts";
import { type Operation, operationKey, operations } from "../../lib/core/records/operation.ts";
import type { Announcement } from "../../lib/core/views/events.ts";
import type { Status } from "../../lib/core/views/operation.ts";
import { loadView } from "../../lib/operations/views.ts";
import { placeName } from "./identify.ts";

type Context = Pick<Dependencies, "config" | "store" | "chat">;

const TROUBLE: Status[] = ["failed", "partial", "needs-attention"];
const APPROVAL_NEWS: Status[] = ["awaiting-approval", "rejected"];

function isNews({ platform, id }: ChatChannel, { status, source, actor }: Operation): boolean {
  // Its asker's own message already says so in this channel.
  const wasAskedHere = actor.via === placeName(platform, id);
  return source === "schedule" || TROUBLE.includes(status) || (APPROVAL_NEWS.includes(status) && !wasAskedHere);
}

function channelListener({ config, store, chat }: Context, name: string, channel: ChatChannel): Listener {
  async function hear({ id: key, status, operation: { id, parentId } }: Announcement): Promise<void> {
    const operation = parentId === undefined ? await store.get(operations, operationKey(id)) : undefined;
    // If it has moved on meanwhile, its later event is the one to tell.
    if (operation?.status !== status || !isNews(channel, operation)) return;
    if (!operation.clusters.some((cluster) => config.clusters[cluster.name]?.channel === name)) return;
    const message = operationMessage(await loadView(store, operation));
    await chat[channel.platform]?.send({ channelId: channel.id }, message, { key: `${key} ${name}` });
  }
  return { name: `chat:${name}`, hear };
}

/** One for each channel that a cluster names, so that an outage of one repeats nothing in the others. */
export function channelListeners(context: Context): Listener[] {
  const named = new Set(Object.values(context.config.clusters).map(({ channel }) => channel));
  return Object.entries(context.config.chat.channels)
    .filter(([name]) => named.has(name))
    .map(([name, channel]) => channelListener(context, name, channel));
}
