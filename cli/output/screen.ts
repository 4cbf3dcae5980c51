import type { Writable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import colors from "picocolors";
import wrapAnsi from "wrap-ansi";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
export type Span = string | { text: string; style: Style };
export type Line = Span | Span[];

export type OutputStream = Writable & { isTTY?: boolean; columns?: number; rows?: number };

export function styled(style: Style, text: string): Span {
  return { text, style };
}

/** Control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** The span's text, on one line and with no power over the terminal. */
export function textOf(span: Span): string {
  const text = typeof span === "string" ? span : span.text;
  return text.replaceAll(/[\t\r\n]+/g, " ").replaceAll(UNPRINTABLE, escaped);
}

/** All output goes through here. Styles travel beside the text, so that no text can bring escapes of its own. */
export class Screen {
  readonly isTerminal: boolean;
  private readonly paint: ReturnType<typeof colors.createColors>;

  constructor(
    readonly stream: OutputStream,
    environment: NodeJS.ProcessEnv,
  ) {
    this.isTerminal = stream.isTTY === true && environment.TERM !== "dumb";
    this.paint = colors.createColors(this.isTerminal && !environment.NO_COLOR);
  }

  render(line: Line): string {
    const show = (span: Span): string =>
      typeof span === "string" ? textOf(span) : this.paint[span.style](textOf(span));
    return [line].flat().map(show).join("");
  }

  print(lines: Line[]): void {
    if (lines.length > 0) this.stream.write(`${lines.map((line) => this.render(line).trimEnd()).join("\n")}\n`);
  }

  /** On a terminal, a long line breaks between words and goes on under its own text. Not for what people copy. */
  printWrapped(lines: Line[]): void {
    const width = this.isTerminal ? Math.max(this.stream.columns || 80, 40) : Number.POSITIVE_INFINITY;
    for (const line of lines) {
      const text = this.render(line).trimEnd();
      const indent = /^ *(?:\W )?/.exec(stripVTControlCharacters(text))?.[0].length ?? 0;
      const [first = "", ...rest] = wrapAnsi(text, width - indent, { trim: false }).split("\n");
      this.stream.write(`${[first, ...rest.map((part) => " ".repeat(indent) + part.trimStart())].join("\n")}\n`);
    }
  }

  printJson(data: unknown): void {
    const lines = JSON.stringify(data, undefined, 2).split("\n");
    this.stream.write(`${lines.map((line) => line.replaceAll(UNPRINTABLE, escaped)).join("\n")}\n`);
  }
}
