import { z } from "zod";

export const ButtonVerb = z.enum(["confirm", "cancel", "approve", "reject"]);

/** Pressing it is the same as typing `VERB ID`, and is checked in the same way. */
const Button = z.object({ verb: ButtonVerb, id: z.string() });
export type Button = z.infer<typeof Button>;

/** A reply as every platform gets it. All its text is plain: an adapter escapes it, and adds any markup itself. */
export const ChatMessage = z.object({
  title: z.string(),
  tone: z.enum(["neutral", "good", "warning", "bad"]),
  lines: z.array(z.string()),
  buttons: z.array(Button),
});
export type ChatMessage = z.infer<typeof ChatMessage>;

/** What a platform that can show the webhook's answer shows, until the reply comes. */
export const ACKNOWLEDGEMENT = "On it.";

// Even if every character has to be escaped, a message of this size fits on all three platforms.
const MAX_TITLE_LENGTH = 150;
const MAX_LINE_LENGTH = 500;
const MAX_LINES = 40;
const MAX_BYTES = 6000;

/** Text from a user or a cloud can then neither start a line of its own nor reorder the one that it is on. */
function oneLine(text: string, maxLength: number): string {
  const characters = [...text.slice(0, 4 * maxLength).replaceAll(/[\p{C}\p{Zl}\p{Zp}]+/gu, " ")];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("")}…` : characters.join("");
}

/** Lines that do not fit are cut from the end, so what matters most goes first. */
export function compose(
  tone: ChatMessage["tone"],
  title: string,
  lines: (string | false | undefined)[] = [],
  buttons: Button[] = [],
): ChatMessage {
  const given = lines.filter((line) => typeof line === "string").filter((line) => line.trim() !== "");
  const kept: string[] = [];
  let bytes = 0;
  for (const line of given.slice(0, MAX_LINES).map((each) => oneLine(each, MAX_LINE_LENGTH))) {
    bytes += new TextEncoder().encode(line).length;
    if (bytes > MAX_BYTES) break;
    kept.push(line);
  }
  if (kept.length < given.length) kept.push(`… and ${given.length - kept.length} more. The command line shows all.`);
  return { title: oneLine(title, MAX_TITLE_LENGTH), tone, lines: kept, buttons };
}

export function labelOf({ verb }: Button): string {
  return verb.charAt(0).toUpperCase() + verb.slice(1);
}
