import type { OperationSummary, TargetView } from "./operation.ts";
import type { Erasure, Plan, PlannedTarget } from "./plan.ts";

// Plans and operations in words, the same in a terminal and in chat.

const MAX_NAMED = 5;

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** `a, b, c and 997 more`. */
export function someOf(names: string[], max = MAX_NAMED): string {
  const more = names.length - max;
  return more > 0 ? `${names.slice(0, max).join(", ")} and ${more.toLocaleString("en")} more` : names.join(", ");
}

/** Items that read the same, in the order in which each kind first appears. */
export function alike<T>(items: T[], describe: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = JSON.stringify(describe(item));
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

const OCCASIONS: Record<Erasure["when"], string> = {
  attach: "on joining",
  detach: "on leaving",
  undo: "if the join is undone",
};

export function erasure({ disk, device, when }: Erasure): string {
  return `erases the ${disk} disk${device ? ` ${device}` : ""} ${OCCASIONS[when]}`;
}

/** Consent is all that such a target lacks, so its damage is still worth showing. */
export function goesAhead({ action, error }: PlannedTarget): boolean {
  return action !== "refuse" || error?.code === "consent-required";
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

export function stateOf({ outcome, phase }: TargetView): string {
  return outcome === "pending" ? (phase ?? outcome) : outcome;
}

export function tally(targets: TargetView[]): string {
  return alike(targets, stateOf)
    .map((group) => `${group.length} ${stateOf(group[0])}`)
    .join(", ");
}

export function titleOf({ kind, cluster }: OperationSummary): string {
  return cluster ? `${kind} ${cluster}` : kind;
}
