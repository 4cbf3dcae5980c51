import { expect, it } from "vitest";
import { type Change, judge, type Look, type SoakRecord, verdictOf } from "../lab/soak/judge.ts";

const JOINED = { hasFiles: true, runsKubelet: true, node: "open" } as const;
const SPARE = { hasFiles: false, runsKubelet: false, node: "absent" } as const;

function look(host: string, report: string | undefined, state: object, ran: Partial<Look["ran"]>) {
  const [work, operationId, outcome] = report?.split(" ") ?? [];
  const counts = { join: 1, reset: 0, script: 0, reboot: 0, ...ran };
  return { host, report: report && { work, operationId, outcome }, ...state, ran: counts } as Look;
}

const pod = (name: string, node: string, more = {}): Change => ({
  pod: name,
  node,
  isReady: true,
  isDeleted: false,
  ...more,
});
const node = (name: string, more = {}): Change => ({ node: name, bootId: "first", isDeleted: false, ...more });

/** n1 is joined, patched and removed, and n2 is joined and rebooted. */
function soundRecord(): SoakRecord {
  const looks = [
    look("n1", "join op-1 succeeded", JOINED, {}),
    look("n2", "join op-1 succeeded", JOINED, {}),
    look("n1", "patch op-2 succeeded", JOINED, { script: 1, reboot: 1 }),
    look("n2", "reboot op-3 succeeded", JOINED, { reboot: 1 }),
    look("n1", "remove op-4 succeeded", SPARE, { script: 1, reboot: 1, reset: 1 }),
    look("n2", undefined, JOINED, { reboot: 1 }),
  ];
  const changes = [
    ...[node("n1"), node("n2"), pod("a", "n1"), pod("b", "n2")],
    ...[node("n1", { heldBy: "op-2" }), pod("a", "n1", { isDeleted: true }), pod("c", "n2")],
    ...[node("n1", { heldBy: "op-2", bootId: "second" }), node("n1", { bootId: "second" })],
  ];
  return { minAvailable: 1, maxUnavailable: 1, looks, changes };
}

function verdicts(spoil: (record: SoakRecord) => unknown) {
  const record = soundRecord();
  spoil(record);
  return judge(record).map(verdictOf);
}

type Case = [string, (record: SoakRecord) => unknown];
const alter = (index: number, changes: object) => (record: SoakRecord) => Object.assign(record.looks[index], changes);
const add =
  (...changes: Change[]) =>
  (record: SoakRecord) =>
    record.changes.push(...changes);
const removal = (outcome: string) => ({ report: { work: "remove", operationId: "op-4", outcome } });

it.each<Case>([
  ["a sound record", () => {}],
  ["a half-joined host that was reported", alter(4, { hasFiles: true, ...removal("needs-attention") })],
  ["pods that turn unready by themselves", add(pod("b", "n2", { isReady: false }), pod("c", "n2", { isReady: false }))],
])("passes %s", (_name, spoil) => {
  expect(verdicts(spoil)).toEqual(["holds", "holds", "holds"]);
});

it.each<Case>([
  ["a join that succeeded, and left its hold", alter(0, { node: "closed" })],
  ["a removal that succeeded, and left files", alter(4, { hasFiles: true })],
  ["a removal that was refused, and reset the host", alter(4, removal("refused"))],
  ["a removal that was unchanged, and left the node", alter(4, { ...JOINED, ...removal("unchanged") })],
  ["a kubelet that has stopped by the end", alter(5, { runsKubelet: false })],
])("finds a half-joined host in %s", (_name, spoil) => {
  expect(verdicts(spoil)).toEqual(["broken", "holds", "holds"]);
});

it.each<Case>([
  ["a second reset", ({ looks }) => looks[4].ran.reset++],
  ["a reboot after its roll has ended", ({ looks }) => looks[5].ran.reboot++],
  ["a join during a removal", ({ looks }) => looks[4].ran.join++],
  ["a success whose step never ran", ({ looks }) => looks[4].ran.reset--],
])("finds a wrong count of steps in %s", (_name, spoil) => {
  expect(verdicts(spoil)).toEqual(["holds", "broken", "holds"]);
});

it.each<Case>([
  ["an eviction of the last ready pod", add(pod("b", "n2", { isReady: false }), pod("c", "n2", { isDeleted: true }))],
  ["a reboot under a ready pod", add(node("n2", { bootId: "second" }))],
  ["two nodes in rolls at once", add(node("n1", { heldBy: "op-2" }), node("n2", { heldBy: "op-3" }))],
])("finds a broken budget in %s", (_name, spoil) => {
  expect(verdicts(spoil)).toEqual(["holds", "holds", "broken"]);
});

it.each<Case>([
  ["pod", (record) => Object.assign(record, { changes: record.changes.filter((change) => !change.pod) })],
  ["hold", ({ changes }) => changes.map((change) => Object.assign(change, { heldBy: undefined }))],
])("passes no budget if the watch saw no %s", (_name, spoil) => {
  expect(verdicts(spoil)).toEqual(["holds", "holds", "untested"]);
});

it("passes nothing on an empty record", () => {
  const record = { ...soundRecord(), looks: [], changes: [] };
  expect(judge(record).map(verdictOf)).toEqual(["untested", "untested", "untested"]);
});
