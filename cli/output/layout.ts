import stringWidth from "fast-string-width";
import prettyMilliseconds from "pretty-ms";
import { type Line, type Span, styled, textOf } from "./screen.ts";

function widthOf(cell: Line): number {
  return stringWidth([cell].flat().map(textOf).join(""));
}

/** Lines cells up under each other. A column that is empty throughout takes no room. */
export function columns(rows: Line[][], indent = ""): Span[][] {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, index) => {
      widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
    });
  }
  const pad = (cell: Line, width = 0): Span[] =>
    width === 0 ? [] : [cell, " ".repeat(width - widthOf(cell) + 2)].flat();
  return rows.map((row) => [
    indent,
    ...row.flatMap((cell, index) => (index === row.length - 1 ? cell : pad(cell, widths[index]))),
  ]);
}

export function table<T>(items: T[], cells: Record<string, (item: T) => Line | undefined>): Line[] {
  const heading = Object.keys(cells).map((title) => styled("dim", title));
  return columns([heading, ...items.map((item) => Object.values(cells).map((cell) => cell(item) || "-"))]);
}

/** Names and values under each other, less those with no value. */
export function details(values: Record<string, Line | undefined>, indent = ""): Line[] {
  const rows = Object.entries(values).flatMap(([name, value]) => (value ? [[styled("dim", name), value]] : []));
  return columns(rows, indent);
}

export function duration(from: string, to?: string): string {
  const milliseconds = (to === undefined ? Date.now() : Date.parse(to)) - Date.parse(from);
  return prettyMilliseconds(Math.max(1000, milliseconds), { secondsDecimalDigits: 0, unitCount: 2 });
}
