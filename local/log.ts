import type { Log } from "../lib/core/ports/dependencies.ts";

const LEVELS = ["info", "warn", "error"] as const;
export type LogLevel = (typeof LEVELS)[number];

function plain(_key: string, value: unknown): unknown {
  return value instanceof Error ? { name: value.name, message: value.message, stack: value.stack } : value;
}

/** A line of JSON for each entry at this level or above. */
export function jsonLog(stream: { write(text: string): unknown }, least: LogLevel): Log {
  const writer =
    (level: LogLevel): Log[LogLevel] =>
    (message, details) => {
      if (LEVELS.indexOf(level) < LEVELS.indexOf(least)) return;
      const heading = { timestamp: new Date().toISOString(), level, message };
      // The heading comes first, and no detail replaces a part of it.
      stream.write(`${JSON.stringify({ ...heading, ...details, ...heading }, plain)}\n`);
    };
  return { info: writer("info"), warn: writer("warn"), error: writer("error") };
}
