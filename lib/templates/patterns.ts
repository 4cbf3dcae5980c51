// biome-ignore lint/style/noRestrictedImports: no I/O; it is the only way to put a time limit on a match.
import { runInNewContext } from "node:vm";
import type { Report } from "./report.ts";
import type { Place } from "./values.ts";

/** For all of a template's patterns together. Honest ones take microseconds. */
const TIME_LIMIT_MILLISECONDS = 500;
const MAX_PATTERN_LENGTH = 2000;

interface PatternCheck {
  pattern: RegExp;
  text: string;
  at: Place;
  message: string;
}

/**
 * A template's own regular expressions. They use look-ahead, which no linear-time engine has, so they run on the
 * ordinary one, in one batch that a time limit interrupts.
 */
export class PatternChecks {
  private readonly checks: PatternCheck[] = [];

  constructor(private readonly report: Report) {}

  /** The pattern must match the whole text. */
  add(source: string, text: string, at: Place, message: string): void {
    if (source.length > MAX_PATTERN_LENGTH) {
      this.report.fault(at, `has a pattern of more than ${MAX_PATTERN_LENGTH} characters`);
      return;
    }
    try {
      // Compiled alone first, so that `a)(b` cannot pass by closing the group around it.
      this.checks.push({ pattern: new RegExp(`^(?:${new RegExp(source).source})$`), text, at, message });
    } catch {
      this.report.fault(at, "has a pattern that is not a valid regular expression");
    }
  }

  run(): void {
    if (this.checks.length === 0) return;
    const matches: boolean[] = [];
    const matchAll = (): void => {
      for (const { pattern, text } of this.checks) matches.push(pattern.test(text));
    };
    try {
      runInNewContext("matchAll()", { matchAll }, { timeout: TIME_LIMIT_MILLISECONDS });
    } catch {
      this.report.refuse(this.checks[matches.length], "has a pattern that takes too long to match; simplify it");
    }
    for (const [index, check] of this.checks.entries()) {
      if (matches[index] === false) this.report.refuse(check, check.message);
    }
  }
}
