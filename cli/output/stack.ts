import type { StackView } from "../../lib/client/index.ts";
import { isRecord } from "../../lib/core/input/fields.ts";
import { columns, details } from "./layout.ts";
import { stateWord } from "./operation.ts";
import { type Line, styled } from "./screen.ts";

function outputText(value: unknown): Line {
  if (isRecord(value) && typeof value.secretKey === "string")
    return styled("dim", `(in the secret store, as ${value.secretKey})`);
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function outputLines({ outputs }: StackView): Line[] {
  const rows = Object.entries(outputs).map(([name, value]) => [name, outputText(value)]);
  return rows.length === 0 ? [] : ["", styled("dim", "Outputs"), ...columns(rows, "  ")];
}

export function lastOperation({ operation }: Pick<StackView, "operation">): Line | undefined {
  return operation && [`${operation.kind} `, stateWord(operation.status), styled("dim", ` ${operation.id}`)];
}

export function stackLines(stack: StackView): Line[] {
  const resources = stack.resources.map(({ name, type, id = "", state }) => [
    name,
    styled("dim", type),
    id,
    styled(state === "ready" ? "green" : "yellow", state),
  ]);
  return [
    ...details({
      Stack: styled("bold", stack.name),
      Account: stack.account,
      Applied: stack.appliedAt,
      "Last operation": lastOperation(stack),
    }),
    ...(resources.length > 0 ? ["", styled("dim", "Resources"), ...columns(resources, "  ")] : []),
    ...outputLines(stack),
  ];
}
