import { rounded } from "./figures.ts";
import type { Point } from "./joins.ts";

const ROW = 30;
const TOP = 62;
const LABELS = 310;
const PANEL = 250;
const BAR = 180;

function panel(points: Point[], field: "lag" | "calls", title: string, left: number): string[] {
  const most = Math.max(...points.map((point) => point[field]));
  const bars = points.flatMap((point, row) => {
    const width = Math.max(2, Math.round((BAR * point[field]) / most));
    const y = TOP + row * ROW;
    return [
      `<rect x="${left}" y="${y}" width="${width}" height="18" rx="2" fill="${row === 0 ? "#0969da" : "#8c959f"}"/>`,
      `<text x="${left + width + 6}" y="${y + 14}">${rounded(point[field])}</text>`,
    ];
  });
  return [`<text x="${left}" y="${TOP - 12}" font-weight="600">${title}</text>`, ...bars];
}

/** Lag and calls side by side, for joins of one size. Muster comes first. */
export function chartOf(points: Point[]): string {
  const [width, height] = [LABELS + 2 * PANEL, TOP + points.length * ROW + 8];
  const title = `Joining ${points[0]?.nodes} nodes, in simulated time. Shorter is better.`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<title>${title}</title>`,
    `<rect width="${width}" height="${height}" rx="6" fill="#fff"/>`,
    `<text x="12" y="22" font-weight="600">${title}</text>`,
    ...points.map(({ who }, row) => `<text x="12" y="${TOP + row * ROW + 14}">${who}</text>`),
    ...panel(points, "lag", "Mean lag after Running, seconds", LABELS),
    ...panel(points, "calls", "Cloud calls", LABELS + PANEL),
    "</svg>\n",
  ].join("\n");
}
