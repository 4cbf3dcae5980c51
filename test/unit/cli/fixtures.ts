import type { OperationView, Plan, PlannedTarget, TargetView } from "../../../lib/client/index.ts";

export function target(id: string, fields: Partial<TargetView> = {}): TargetView {
  return { id, outcome: "pending", timeline: [], ...fields };
}

export function operation(fields: Partial<OperationView> = {}): OperationView {
  return {
    id: "op-1",
    kind: "join",
    status: "running",
    actor: "ci",
    source: "api",
    cluster: "prod",
    request: {},
    createdAt: "2027-01-01T00:00:00.000Z",
    warnings: [],
    targets: [],
    ...fields,
  };
}

export function plannedTarget(id: string, fields: Partial<PlannedTarget> = {}): PlannedTarget {
  const erases: PlannedTarget["erases"] = [{ disk: "system", when: "attach" }];
  return { id, action: "attach", description: "Attach to gpu", erases, warnings: [], ...fields };
}

export function plan(fields: Partial<Plan> = {}): Plan {
  return {
    kind: "join",
    cluster: "prod",
    pool: { name: "gpu" },
    targets: [plannedTarget("i-abc")],
    warnings: [],
    consents: ["confirmDiskWipe"],
    approvalRequired: false,
    planDigest: "a".repeat(64),
    ...fields,
  };
}

export function problem(status: number, code: string, detail = "No."): Response {
  return Response.json({ type: "about:blank", title: code, status, code, detail, errors: [] }, { status });
}
