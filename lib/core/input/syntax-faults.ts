import type { ErrorCode } from "yaml";

const NEEDS_QUOTES = "is not valid YAML or JSON; check the indentation, and put text with special characters in quotes";
const SYNTAX_FAULTS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "has an unknown escape; double the backslash, or use single quotes",
  BAD_INDENT: "is indented differently from its neighbours, or follows a bracket that is not closed",
  BLOCK_AS_IMPLICIT_KEY: 'has a second ": " on its line, or a wrong indentation; put text that holds ": " in quotes',
  DUPLICATE_KEY: "repeats a key; keep one",
  MISSING_CHAR: "lacks a colon, a comma, a space, or a closing quote or bracket",
  MULTILINE_IMPLICIT_KEY: "is a key that runs over several lines; is a colon, or the space after one, missing?",
  TAB_AS_INDENT: "is indented with a tab; use spaces",
};

/** The parser's own messages can quote the text, which may be a password. */
export function syntaxFault(code: ErrorCode): string {
  return SYNTAX_FAULTS[code] ?? NEEDS_QUOTES;
}
