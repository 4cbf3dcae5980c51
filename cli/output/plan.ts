import type { Erasure, Plan, PlannedTarget } from "../../lib/client/index.ts";
import { alike, counted, someOf } from "./layout.ts";
import { type Line, type Span, styled } from "./screen.ts";

const MAX_GROUPS = 12;

const MARKS: Record<PlannedTarget["action"], Span> = {
  attach: styled("green", "+"),
  configure: styled("cyan", "~"),
  move: styled("cyan", ">"),
  remove: styled("yellow", "-"),
  none: styled("dim", "="),
  refuse: styled("red", "✗"),
};

const OCCASIONS: Record<Erasure["when"], string> = {
  attach: "on joining",
  detach: "on leaving",
  undo: "if the join is undone",
};

const HOLDS = {
  cloud: "joins cordoned, until its labels and taints are in place",
  early: "cordoned as soon as it registers, until its labels and taints are in place",
};

function erasure({ disk, device, when }: Erasure): string {
  return `erases the ${disk} disk${device ? ` ${device}` : ""} ${OCCASIONS[when]}`;
}

export function warningLines(warnings: string[], indent = "  "): Line[] {
  return warnings.map((warning) => [indent, styled("yellow", "! "), warning]);
}

/** Consent is all that such a target lacks, so its damage is still worth showing. */
function goesAhead({ action, error }: PlannedTarget): boolean {
  return action !== "refuse" || error?.code === "consent-required";
}

function groupLines(group: [PlannedTarget, ...PlannedTarget[]], isFull: boolean): Line[] {
  const [{ action, description, erases, renames, hold, warnings }] = group;
  const max = isFull ? Number.POSITIVE_INFINITY : undefined;
  const names = group.map(({ id, name }) => (name && name !== id ? `${id} (${name})` : id));
  const pods = group.flatMap(({ evicts }) => evicts ?? []);
  const facts = [
    description,
    ...erases.map((entry) => styled("red", erasure(entry))),
    renames && styled("yellow", "renames the machine"),
    pods.length > 0 && styled("yellow", `evicts ${counted(pods.length, "pod")}: ${someOf(pods, max)}`),
    hold && styled("dim", HOLDS[hold]),
  ];
  const heading =
    group.length > 5 && !isFull
      ? [
          [
            "  ",
            MARKS[action],
            " ",
            styled("bold", counted(group.length, "machine")),
            `: ${someOf(
              group.map(({ id }) => id),
              3,
            )}`,
          ],
        ]
      : names.map((name) => ["  ", MARKS[action], " ", styled("bold", name)]);
  return [
    ...heading,
    ...facts.flatMap((fact) => (fact ? [["      ", fact]] : [])),
    ...warningLines(warnings, "      "),
    "",
  ];
}

/** The damage in all, such as `erases 3 system disks and evicts 12 pods`. Empty if there is none. */
export function damageOf({ targets }: Plan): string {
  const touched = targets.filter(goesAhead);
  const disks = (["system", "data"] as const).flatMap((kind) => {
    const erasing = (isCertain: boolean): number =>
      touched.filter(({ erases }) => {
        const ofKind = erases.filter(({ disk }) => disk === kind);
        return ofKind.length > 0 && ofKind.some(({ when }) => when !== "undo") === isCertain;
      }).length;
    const phrase = (verb: string, count: number): string[] =>
      count > 0 ? [`${verb} the ${kind} disk of ${counted(count, "machine")}`] : [];
    return [...phrase("erases", erasing(true)), ...phrase("may erase", erasing(false))];
  });
  const pods = touched.reduce((sum, { evicts }) => sum + (evicts?.length ?? 0), 0);
  return new Intl.ListFormat("en-GB").format([...disks, ...(pods > 0 ? [`evicts ${counted(pods, "pod")}`] : [])]);
}

/** Targets with the same fate share an entry, so that a plan for 1,000 machines fits on a screen. */
export function planLines(plan: Plan, isFull = false): Line[] {
  const place = [plan.cluster, plan.pool?.name].filter(Boolean).join("/");
  const refused = plan.targets.filter(({ action }) => action === "refuse").length;
  const size = `${counted(plan.targets.length, "machine")}${refused > 0 ? `, ${refused} refused` : ""}`;
  const heading: Line[] = [[styled("bold", `Plan: ${plan.kind} ${place}`), styled("dim", `  ${size}`)], ""];
  if (plan.error) return [...heading, ["  ", MARKS.refuse, " ", plan.error.message], ""];

  const groups = alike(plan.targets, ({ id, name, evicts, ...fate }) => fate).toSorted(
    ([a], [b]) => Number(goesAhead(b)) - Number(goesAhead(a)),
  );
  const shown = isFull ? groups : groups.slice(0, MAX_GROUPS);
  const hidden = groups.slice(shown.length).flat().length;
  const damage = damageOf(plan);
  const notes: Line[] = [
    ...(hidden > 0 ? [styled("dim", `  … and ${counted(hidden, "more machine")}; --verbose shows all`)] : []),
    ...warningLines(plan.warnings),
    ...warningLines(plan.approvalRequired ? ["A second person has to approve this before it starts."] : []),
    ...(damage ? [...(plan.warnings.length > 0 ? [""] : []), styled("bold", `This ${damage}.`)] : []),
  ];
  return [...heading, ...shown.flatMap((group) => groupLines(group, isFull)), ...notes, ...(notes.length ? [""] : [])];
}
