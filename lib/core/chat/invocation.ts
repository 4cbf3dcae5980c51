import type { Flag, Invocation } from "../commands/grammar.ts";
import { badCommand } from "../commands/words.ts";
import { didYouMean } from "../input/nearest.ts";

export type FlagSyntax = Pick<Flag, "name" | "short" | "placeholder" | "description">;

/** A negative number is a word. */
function isFlag(word: string): boolean {
  return /^--?\p{L}/u.test(word);
}

function findFlag(typed: string, known: FlagSyntax[]): FlagSyntax {
  const written = typed.toLowerCase();
  const flag = known.find(({ name, short }) => written === `--${name}` || (short && written === `-${short}`));
  if (flag) return flag;
  const names = known.map(({ name }) => `--${name}`);
  throw badCommand(typed, `is not a flag of this command${didYouMean(typed, names)}`);
}

/** Sorts words into flags and the rest. People write lists with a space after each comma, so those are read whole. */
export function readInvocation(typed: string[], known: FlagSyntax[]): Invocation {
  const words: string[] = [];
  const flags: Invocation["flags"] = {};
  const rest = typed.toReversed();
  const takeValue = (): string | undefined => (isFlag(rest.at(-1) ?? "") ? undefined : rest.pop());

  for (let word = rest.pop(); word !== undefined; word = rest.pop()) {
    if (!isFlag(word)) {
      words.push(...word.split(",").filter((part) => part !== ""));
      continue;
    }
    const [written = "", attached] = word.split(/=(.*)/s);
    const { name, placeholder } = findFlag(written, known);
    if (!placeholder && attached !== undefined) throw badCommand(written, "takes no value");
    const parts = [placeholder ? (attached ?? takeValue() ?? "") : ""];
    while (parts.at(-1)?.endsWith(",")) parts.push(takeValue() ?? "");
    const value = parts.join("").replace(/,$/, "");
    if (placeholder && value === "") throw badCommand(written, `needs a value: ${placeholder}`);
    flags[name] ??= [];
    flags[name].push(value);
  }
  return { words, flags };
}
