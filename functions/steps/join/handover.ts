import { handovers, machineKey } from "../../../lib/core/records/machines.ts";
import type { Target } from "../../../lib/core/records/target.ts";
import type { Run } from "../support/run.ts";

/** Records for good that the machine is the user's own, so that no later scale-in or destroy can take it. */
export async function recordHandover({ deps, cluster, operation, clock }: Run, { id }: Target): Promise<void> {
  await deps.store.create(handovers, {
    machine: machineKey(deps.config, cluster, id),
    operationId: operation.id,
    at: clock.now(),
  });
}
