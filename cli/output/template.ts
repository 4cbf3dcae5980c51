import type { TemplateFormat } from "../../lib/core/resources/graph.ts";
import type { NeededParameter, NeededResource, Reading } from "../../lib/core/resources/reading.ts";
import { columns } from "./layout.ts";
import { warningLines } from "./plan.ts";
import { type Line, styled } from "./screen.ts";

export const FORMAT_NAMES: Record<TemplateFormat, string> = { pulumi: "Pulumi YAML", ros: "ROS", aos: "AOS" };

function parameterRow({ name, type, description, allowedValues }: NeededParameter): Line[] {
  return [`--param ${name}=…`, styled("dim", allowedValues?.join(" | ") ?? type), description ?? ""];
}

function resourceRows({ name, declaredType, keys }: NeededResource): Line[][] {
  const flags = keys.length > 0 ? keys.map((key) => `--existing ${key}=…`) : [`--existing ${name}=… or --skip ${name}`];
  return flags.map((flag) => [flag, styled("dim", declaredType)]);
}

/** What the service fills in, such as the region, is no need of the user's, and is not listed. */
export function readingLines({ resources, warnings, needs }: Reading): Line[] {
  const listed = resources.map(({ name, type, declaredType }) => [
    name,
    styled("dim", type === "other" ? `${declaredType}, left alone` : declaredType),
  ]);
  const needed = [...needs.parameters.map(parameterRow), ...needs.resources.flatMap(resourceRows)];
  return [
    ...columns(listed, "    "),
    ...warningLines(warnings.map(({ path, message }) => (path ? `${path}: ${message}` : message))),
    ...(needed.length > 0 ? ["  Still needed to apply it:", ...columns(needed, "    ")] : []),
  ];
}
