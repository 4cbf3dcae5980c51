import { type Button, type ChatMessage, labelOf } from "../../../core/chat/message.ts";

const COLOURS: Record<ChatMessage["tone"], string> = { neutral: "blue", good: "green", warning: "orange", bad: "red" };
const STYLES: Record<Button["verb"], string> = {
  confirm: "primary",
  approve: "primary",
  cancel: "default",
  reject: "danger",
};

/** Plain text has no markup. The bracket is changed all the same, so that a mention rests on no one's parser. */
function plain(text: string): object {
  return { tag: "plain_text", content: text.replaceAll(/<(?=\/?(?:at|a)\b)/gi, "‹") };
}

function button(each: Button): object {
  return { tag: "button", text: plain(labelOf(each)), type: STYLES[each.verb], value: each };
}

export function feishuCard({ title, tone, lines, buttons }: ChatMessage): object {
  return {
    // Without `update_multi` a card cannot be changed later.
    config: { update_multi: true, enable_forward: false },
    header: { title: plain(title), template: COLOURS[tone] },
    elements: [
      { tag: "div", text: plain(lines.join("\n") || title) },
      ...(buttons.length > 0 ? [{ tag: "action", actions: buttons.map(button) }] : []),
    ],
  };
}
