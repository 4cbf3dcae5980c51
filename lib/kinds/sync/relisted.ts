import { inParallel } from "../../core/batches.ts";
import type { Failure } from "../../core/errors.ts";
import type { Operation } from "../../core/records/operation.ts";
import { MemberIndex } from "../../nodes/choose-members.ts";
import { listOperations } from "../../operations/list.ts";
import type { Run } from "../../operations/steps/run.ts";
import { machinesOf } from "./records.ts";

// A sync can wait a day for its approval, so its file may be outdated by the time that it prunes.

/** Each lists the whole file, so the newest few say what is wanted. */
const LATEST_SYNCS = 20;

async function laterSyncs({ deps, operation, cluster }: Run): Promise<Operation[]> {
  const filter = { kind: "sync", cluster: cluster.id, since: operation.createdAt + 1, limit: LATEST_SYNCS } as const;
  const { items } = await listOperations(deps, operation.actor, filter);
  return items.filter(({ status }) => status !== "rejected" && status !== "cancelled");
}

/** By machine, why this sync may no longer prune it: a sync that was asked for since then lists it. */
export async function findRelisted(run: Run): Promise<Map<string, Failure>> {
  const { deps, provider, cluster } = run;
  const later = await laterSyncs(run);
  if (later.length === 0) return new Map();
  const members = new MemberIndex(await provider.inventory.listMembers(cluster.id));
  const reasons = await inParallel(later, async ({ id, request }) => {
    const reason = { code: "not-pruned", message: `Not removed, because the later sync ${id} lists it again.` };
    const machines = request.kind === "sync" ? await machinesOf(deps.store, request) : [];
    return machines.map((machine) => [members.find(machine.id)?.instanceId ?? machine.id, reason] as const);
  });
  return new Map(reasons.flat());
}
