import { describe, expect, it } from "vitest";
import { parseRequest } from "../../../lib/core/requests/request.ts";
import { acceptRequest } from "../../../lib/operations/accept.ts";
import {
  addMachine,
  CONSENT,
  errorCodes,
  expectInService,
  expectUntouched,
  join,
  outcomes,
} from "../../support/scenario.ts";
import { decide, startWithRules } from "./set-up.ts";

const CLUSTER = "vke-demo";

async function waitingJoin(rule: object = {}) {
  const muster = startWithRules(rule);
  const id = addMachine(muster, CLUSTER);
  const operation = await muster.submit(join(CLUSTER, [id]), { token: "laptop" });
  return { muster, id, operation };
}

describe("an operation under an approval rule", () => {
  it.each(["reject", "cancel"])(
    "has waited for all of its life after a %s, on a clock that never stands",
    async (verb) => {
      const muster = startWithRules({});
      const now = muster.clock.now.bind(muster.clock);
      let readings = 0;
      muster.clock.now = () => now() + readings++;
      const { id } = await muster.submit(join(CLUSTER, [addMachine(muster, CLUSTER)]), { token: "laptop" });
      await muster.ask("POST", `/v1/operations/${id}/${verb}`);

      const { createdAt, endedAt, waits } = await muster.operation(id);
      expect(waits).toEqual([{ from: createdAt, to: endedAt ?? "an end" }]);
    },
  );

  it("waits with no execution and no lock, through a restart, and runs once a second person approves", async () => {
    const { muster, id, operation } = await waitingJoin();
    await muster.wait(600);
    await muster.restart();
    await muster.wait(120);

    expect(await muster.operation(operation.id)).toMatchObject({
      status: "awaiting-approval",
      approval: { nodeCount: 1, erases: ["system"], expiresAt: expect.stringMatching(/^2027-03-02T08:00/) },
      targets: [{ id, outcome: "pending", waitingOn: "approval" }],
    });
    expect(muster.statesOf(operation)).toEqual([]);
    const plan = await muster.ask("POST", "/v1/plans", join(CLUSTER, [id]));
    expect(plan).toMatchObject({ approvalRequired: true, targets: [{ action: "attach" }] });

    const [first, second] = [await decide(muster, "approve", operation), await decide(muster, "approve", operation)];
    expect([first.status, second.status]).toEqual([202, 202]);
    expect(await muster.ended(operation)).toMatchObject({ status: "succeeded", approval: { approvedBy: "operator" } });
    expectInService(muster, id);
    const { items } = await muster.ask("GET", `/v1/operations/${operation.id}/events`);
    expect(items.slice(0, 2)).toMatchObject([
      { status: "awaiting-approval", actor: "laptop", source: "api" },
      { status: "running", actor: "operator", source: "api", message: "Approved by operator" },
    ]);
  });

  it.each([
    [{ clusters: ["ack-demo"] }, false],
    [{ kinds: ["remove"] }, false],
    [{ minNodes: 3 }, false],
    [{ clusters: [CLUSTER], kinds: ["join"], minNodes: 2 }, true],
  ])("is one that the rule covers by cluster, kind and number: %j", async (rule, isCovered) => {
    const muster = startWithRules(rule);
    const request = join(CLUSTER, muster.simulator.addInstances({ cluster: CLUSTER, count: 2 }));

    expect((await muster.ask("POST", "/v1/plans", request)).approvalRequired).toBe(isCovered);
    expect((await muster.submit(request)).status).toBe(isCovered ? "awaiting-approval" : "running");
  });

  it.each([
    ["laptop", {}, "own-request"],
    ["script", {}, "own-request"],
    ["viewer", {}, "forbidden"],
    ["operator", { role: "admin" }, "forbidden"],
    ["operator", { approvers: ["admin"] }, "forbidden"],
  ])("cannot be approved by %s under %j", async (token, rule, code) => {
    const { muster, operation } = await waitingJoin(rule);

    expect(await decide(muster, "approve", operation, token)).toMatchObject({ status: 403, body: { code } });
    expect((await muster.operation(operation.id)).status).toBe("awaiting-approval");
  });

  it("cannot be approved by someone who could not have asked for it", async () => {
    const muster = startWithRules({});
    const operation = await muster.submit(
      join(CLUSTER, [addMachine(muster, CLUSTER)], { initializeScript: "dHJ1ZQo=" }),
    );

    expect((await decide(muster, "approve", operation)).body.detail).toContain("takes the admin role");
  });

  it.each([
    ["reject", "rejected", "rejected"],
    ["cancel", "cancelled", "cancelled"],
    ["expiry", "rejected", "approval-expired"],
  ])("ends by %s with its targets refused, and can no longer be approved", async (verb, status, code) => {
    const { muster, id, operation } = await waitingJoin({ expiresAfterMinutes: 30 });

    if (verb !== "expiry") await decide(muster, verb, operation, "operator", { reason: "not today" });
    const ended = await muster.ended(operation);

    expect(ended).toMatchObject({ status, outcomes: { refused: 1 } });
    expect([outcomes(ended), errorCodes(ended)]).toEqual([["refused"], [code]]);
    expect((await decide(muster, "approve", operation)).body.code).toBe("not-awaiting-approval");
    expectUntouched(muster, id);
  });

  it("comes out one way when an approval and a rejection cross", async () => {
    const { muster, id, operation } = await waitingJoin();

    const post = (verb: string) =>
      muster.api.request(`/v1/operations/${operation.id}/${verb}`, {
        method: "POST",
        headers: { authorization: "Bearer operator" },
      });
    const [approval, rejection] = await muster.settle(Promise.all([post("approve"), post("reject")]));

    expect([approval.status, rejection.status].sort()).toEqual([202, 409]);
    expect((await muster.ended(operation)).status).toBe(approval.ok ? "succeeded" : "rejected");
    expect(muster.simulator.instance(id).diskWipes).toBe(approval.ok ? 1 : 0);
  });

  it("is validated afresh when approved", async () => {
    const muster = startWithRules({ minNodes: 2 });
    const [taken = "", free = ""] = muster.simulator.addInstances({ cluster: CLUSTER, count: 2 });
    const operation = await muster.submit(join(CLUSTER, [taken, free]));
    await muster.submit(join(CLUSTER, [taken]));
    await muster.wait(30);

    await decide(muster, "approve", operation);

    expect(errorCodes(await muster.ended(operation))).toEqual(["locked", undefined]);
    expectInService(muster, free);
  });

  it("needs approval again when retried", async () => {
    const { muster, operation } = await waitingJoin();
    await decide(muster, "reject", operation);

    const { body } = await decide(muster, "retry", operation, "laptop", CONSENT);

    expect(body).toMatchObject({ status: "awaiting-approval", retryOf: operation.id });
  });

  it("runs at once when it was approved beforehand", async () => {
    const muster = startWithRules({});
    const request = parseRequest(join(CLUSTER, [addMachine(muster, CLUSTER)]));
    const actor = { name: "nightly", role: "operator" as const, clusters: ["all"] };
    const grant = { by: "admin", at: muster.clock.now(), source: "api" as const };

    const operation = await muster.settle(acceptRequest(muster.deps, { request, actor, source: "schedule", grant }));

    expect(await muster.ended(operation)).toMatchObject({ status: "succeeded", approval: { approvedBy: "admin" } });
  });
});

it.each([
  [{ clusters: ["vke-dmeo"] }, 'approvals[0].clusters: vke-dmeo is not under clusters; did you mean "vke-demo"?'],
  [
    { approvers: ["oncall"] },
    'approvals[0].approvers: oncall is no token, chat user or person; did you mean "on-call"?',
  ],
  [{ kinds: ["jion"] }, "approvals[0].kinds[0]: must be one of apply, configure"],
])("refuses a rule with a misspelt name: %j", (rule, message) => {
  expect(() => startWithRules(rule)).toThrow(message);
});
