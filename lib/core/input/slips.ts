import type { Fault } from "../errors.ts";

/** What pasting and editors leave in a file, and a parser's own message does not name. */
const SLIPS: [RegExp, string][] = [
  [/^ *```/, "is a Markdown fence; remove it"],
  [/^ *\/\//, "is a // comment, which neither JSON nor YAML has; remove it"],
  [/^ *\t/, "is indented with a tab; use spaces"],
  [/^[^#]*[\u00a0\u3000]/, "holds a non-breaking or full-width space; type a plain one"],
  [/^[ \w-]+：/, "holds a full-width colon; type a plain one, with a space after it"],
];

/** Likely causes, for a text that did not parse: the first line with each kind of slip. */
export function findSlips(text: string): Fault[] {
  const lines = text.split("\n");
  // JSON may be indented with anything.
  const slips = /^\s*[{[]/.test(text) ? SLIPS.filter(([pattern]) => !pattern.test("\t")) : SLIPS;
  return slips.flatMap(([pattern, message]) => {
    const index = lines.findIndex((line) => pattern.test(line));
    return index < 0 ? [] : [{ path: `line ${index + 1}`, message }];
  });
}
