import { ACKNOWLEDGEMENT } from "../../lib/core/chat/message.ts";
import { type Line, styled } from "../output/screen.ts";
import type { Message, Speaker, StandIn } from "./stand-in.ts";

/** The title of a message that is going to change. */
const UNDER_WAY = /^.*: (running|cancelling)\b/;

/** A terminal cannot edit what has scrolled by, so an edit shows the title and the lines that are new. */
function messageLines({ text, buttons, earlier, visibleTo }: Message): Line[] {
  const [title = "", ...body] = text.split("\n");
  const rest = body.filter((line) => !earlier.at(-1)?.split("\n").includes(line));
  const note = visibleTo ? `  (only ${visibleTo} sees this)` : earlier.length > 0 ? "  (edited)" : "";
  const labels = Object.keys(buttons).map((label) => styled("cyan", `[${label}] `));
  const lines: Line[] = [[styled("bold", title), styled("dim", note)], ...rest, ...(labels.length > 0 ? [labels] : [])];
  return [...lines.map((line) => [styled("dim", "│ "), line].flat()), ""];
}

/** A simulated channel, as one person at a terminal takes part in it. */
export class Room {
  private messages: Message[] = [];
  private seen = 0;

  constructor(
    private readonly standIn: StandIn,
    public speaker: Speaker,
  ) {}

  /** Whether the latest message is about an operation that is still running. */
  get isBusy(): boolean {
    return UNDER_WAY.test(this.messages.at(-1)?.text ?? "");
  }

  /** The messages that were posted or edited since the last look. */
  async news(): Promise<Message[]> {
    const all = (await this.standIn.messages()).toSorted((a, b) => a.version - b.version);
    const { platform, channel, user } = this.speaker;
    const isAcknowledgement = ({ text, visibleTo }: Message): boolean => visibleTo === user && text === ACKNOWLEDGEMENT;
    this.messages = all.filter(
      (each) => each.platform === platform && each.channel === channel && !isAcknowledgement(each),
    );
    const news = this.messages.filter(({ version }) => version > this.seen);
    this.seen = Math.max(this.seen, all.at(-1)?.version ?? 0);
    return news;
  }

  async newsLines(): Promise<Line[]> {
    return (await this.news()).flatMap(messageLines);
  }

  /** Returns whether the line went to Muster. A button's label alone presses it, on the latest message that has it. */
  async enter(line: string): Promise<boolean> {
    const [, directive, id] = /^\/(as|in)\s+(\S+)$/.exec(line) ?? [];
    if (id !== undefined) this.speaker = { ...this.speaker, [directive === "as" ? "user" : "channel"]: id };
    if (id !== undefined || line === "") return false;

    const labelIn = ({ buttons }: Message): string | undefined =>
      Object.keys(buttons).find((label) => label.toLowerCase() === line.toLowerCase());
    const message = this.messages.findLast(labelIn);
    const label = message && labelIn(message);
    await (message && label ? this.standIn.click(this.speaker, message, label) : this.standIn.say(this.speaker, line));
    return true;
  }
}
