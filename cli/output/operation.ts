import {
  hasEnded,
  isSuccess,
  type OperationView,
  type Outcome,
  type Status,
  type TargetView,
} from "../../lib/client/index.ts";
import { alike, counted, someOf, stateOf, tally } from "../../lib/core/views/phrases.ts";
import { columns, duration } from "./layout.ts";
import { warningLines } from "./plan.ts";
import { type Line, type Span, type Style, styled } from "./screen.ts";

/** Above this, targets that read the same share a line. */
export const MAX_SINGLE_ROWS = 20;
/** Of a script that succeeded. */
const OUTPUT_LINES = 3;

const LOOKS: Record<Outcome | Status, [mark: string, style: Style]> = {
  pending: ["·", "cyan"],
  running: ["·", "cyan"],
  "awaiting-approval": ["?", "yellow"],
  succeeded: ["✓", "green"],
  unchanged: ["✓", "green"],
  partial: ["◐", "yellow"],
  "rolled-back": ["↩", "yellow"],
  cancelled: ["↩", "yellow"],
  kept: ["✗", "yellow"],
  missing: ["✗", "red"],
  refused: ["✗", "red"],
  rejected: ["✗", "red"],
  failed: ["✗", "red"],
  "needs-attention": ["!", "red"],
};

export function stateWord(state: Outcome | Status): Span {
  return styled(LOOKS[state][1], state);
}

function mark(state: Outcome | Status): Span {
  const [symbol, style] = LOOKS[state];
  return styled(style, symbol);
}

/** What a target is waiting for, what went wrong with it, or else the node that it is. */
export function remarkOn({ id, outcome, waitingOn, error, node }: TargetView): string {
  if (outcome === "pending") return waitingOn ? `waiting on ${waitingOn}` : (error?.message ?? "");
  return error?.message ?? (node?.name && node.name !== id && isSuccess(outcome) ? `node ${node.name}` : "");
}

export function targetRow(target: TargetView, pendingMark = mark("pending")): Line[] {
  const { id, outcome, timeline, endedAt } = target;
  const took = timeline[0] ? duration(timeline[0].at, endedAt) : "";
  const isCalm = outcome === "pending" || isSuccess(outcome);
  return [
    [outcome === "pending" ? pendingMark : mark(outcome), " ", id],
    styled(LOOKS[outcome][1], stateOf(target)),
    styled("dim", took),
    isCalm ? styled("dim", remarkOn(target)) : remarkOn(target),
  ];
}

export function outputLines({ output = "", error }: TargetView, isFull = false): Line[] {
  const lines = output.split("\n").filter(Boolean);
  return lines.slice(isFull || error ? 0 : -OUTPUT_LINES).map((line) => styled("dim", `      │ ${line}`));
}

export function targetLines(targets: TargetView[], isFull = false): Line[] {
  const groups =
    isFull || targets.length <= MAX_SINGLE_ROWS
      ? targets.map((target): [TargetView] => [target])
      : alike(targets, (target) => [stateOf(target), target.error?.message]);
  const rows = groups.map((group): Line[] => {
    const [first] = group;
    if (group.length === 1) return targetRow({ ...first, error: undefined });
    const state = styled(LOOKS[first.outcome][1], stateOf(first));
    return [[mark(first.outcome), " ", counted(group.length, "machine")], state, "", ""];
  });
  // What is too long for a column goes under its row.
  const notes = groups.map((group): Line[] => {
    const [{ outcome, error }] = group;
    const names = group.length > 1 && !isSuccess(outcome) ? someOf(group.map(({ id }) => id)) : undefined;
    return [
      ...[names, error?.message].flatMap((note) => (note ? [`      ${note}`] : [])),
      ...(group.length > 1 ? [] : outputLines(group[0], isFull)),
    ];
  });
  return columns(rows, "  ").flatMap((row, index) => [row, ...(notes[index] ?? [])]);
}

function leftoverLines(targets: TargetView[]): Line[] {
  const leftovers = targets.flatMap(({ id, leftovers = [] }) => leftovers.map((leftover) => ({ id, ...leftover })));
  return alike(leftovers, ({ command }) => command).flatMap((group): Line[] => [
    "",
    ...alike(group, ({ code, message }) => [code, message]).map((same) => [
      styled("red", "Left over"),
      ` on ${someOf(same.map(({ id }) => id))} (${same[0].code}): ${same[0].message}`,
    ]),
    ["  Clear it with: ", styled("command", group[0].command)],
  ]);
}

/** Those that were tried come before those that were only refused because of them. */
function failureLines(failed: TargetView[]): Line[] {
  const groups = alike(failed, ({ error }) => error?.code).toSorted(
    ([a], [b]) => Number(a.outcome === "refused") - Number(b.outcome === "refused"),
  );
  return groups.map(
    (group) => `  Did not succeed: ${someOf(group.map(({ id }) => id))} (${group[0].error?.code ?? group[0].outcome})`,
  );
}

/** Faults of the request itself, which a retry would repeat. */
const MISTAKES = new Set([
  "control-plane",
  "limit-exceeded",
  "option-unsupported",
  "pool-ambiguous",
  "pool-not-found",
  "pool-owns-key",
]);

/** Where an operation stands, and what to do next. Warnings that the user has just read are left out. */
export function verdictLines(operation: OperationView, warned: string[] = []): Line[] {
  const { id, status, targets, createdAt, endedAt, error, waitingOn } = operation;
  const evicted = targets.flatMap((target) => target.evicted ?? []);
  const warnings = [...operation.warnings, ...targets.flatMap((target) => target.warnings ?? [])];
  const failed = targets.filter(({ outcome }) => outcome !== "pending" && !isSuccess(outcome));
  const time = `${hasEnded(status) ? "after" : "for"} ${duration(createdAt, endedAt)}`;
  // With no targets, the same request would only be refused again.
  const isMistaken = targets.length === 0 || MISTAKES.has(error?.code ?? "");
  const canRetry = (status === "partial" || status === "failed") && !isMistaken;
  return [
    [mark(status), ` ${id} `, stateWord(status), ` ${time}`, targets.length > 0 ? `: ${tally(targets)}` : ""],
    ...(error ? [`  ${error.message}`] : []),
    ...(targets.length > 1 && !error ? failureLines(failed) : []),
    ...(waitingOn ? [`  Waiting on: ${waitingOn}`] : []),
    ...(evicted.length > 0 ? [`  Evicted ${someOf(evicted)}`] : []),
    ...warningLines([...new Set(warnings)].filter((warning) => !warned.includes(warning))),
    ...leftoverLines(targets),
    ...(canRetry ? [[styled("dim", "  Try the rest again with: "), styled("command", `muster retry ${id}`)]] : []),
  ];
}
