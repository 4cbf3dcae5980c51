import { type Button, type ChatMessage, labelOf } from "../../../core/chat/message.ts";

const MAX_SECTION_LENGTH = 3000;

const MARKS: Record<ChatMessage["tone"], string> = {
  neutral: "",
  good: ":white_check_mark: ",
  warning: ":warning: ",
  bad: ":x: ",
};

const STYLES: Partial<Record<Button["verb"], string>> = { confirm: "primary", approve: "primary", reject: "danger" };

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** `verbatim` stops Slack from making links and mentions of its own accord. */
function section(text: string): object {
  return { type: "section", text: { type: "mrkdwn", text, verbatim: true } };
}

function paragraphs(lines: string[]): string[] {
  const texts: string[] = [];
  for (const line of lines) {
    const last = texts.at(-1);
    if (last !== undefined && last.length + line.length < MAX_SECTION_LENGTH) texts.splice(-1, 1, `${last}\n${line}`);
    else texts.push(line);
  }
  return texts;
}

function button(each: Button): object {
  const text = { type: "plain_text", text: labelOf(each) };
  return { type: "button", action_id: each.verb, value: each.id, text, style: STYLES[each.verb] };
}

export function slackContent({ title, tone, lines, buttons }: ChatMessage): object {
  const blocks = [
    ...paragraphs([`${MARKS[tone]}*${escaped(title)}*`, ...lines.map(escaped)]).map(section),
    ...(buttons.length > 0 ? [{ type: "actions", elements: buttons.map(button) }] : []),
  ];
  return { text: escaped(title), blocks, parse: "none", unfurl_links: false, unfurl_media: false };
}
