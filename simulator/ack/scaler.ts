import type { Model } from "../model/model.ts";
import { resize } from "../model/scaling.ts";
import type { Member, Pool } from "../model/types.ts";
import { failedJob, joinJob, leaveJob } from "./jobs.ts";
import type { Tasks } from "./tasks.ts";

const SHORTFALLS = {
  stock: "OperationDenied.NoStock: the instance type is sold out in this zone.",
  quota: "QuotaExceeded: the account may have no more instances.",
};

/** The scaling group behind each pool, which goes on buying until the pool has its size. */
export class Scaler {
  readonly #model: Model;
  readonly #tasks: Tasks;
  readonly #watched = new Set<Pool>();

  constructor(model: Model, tasks: Tasks) {
    this.#model = model;
    this.#tasks = tasks;
  }

  /** Lowering the size destroys machines, and attached ones first. */
  scaleTo(pool: Pool, size: number, type = "nodepool_scaleout"): { task_id: string } {
    const before = new Set(staying(pool));
    resize(this.#model, pool, size);
    const bought = staying(pool).filter((member) => !before.has(member));
    const victims = [...before].filter((member) => member.leaving);
    const jobs = [...bought.map((member) => joinJob(member)), ...victims.map(leaveJob)];
    if (pool.shortfall) jobs.push(failedJob(SHORTFALLS[pool.shortfall]));
    this.watch(pool);
    return victims.length > 0
      ? this.#tasks.start(pool, "nodepool_scalein", "removing", jobs)
      : this.#tasks.start(pool, type, "scaling", jobs);
  }

  /** Looks at the pool now and then, for as long as it is short. */
  watch(pool: Pool): void {
    if (this.#watched.has(pool)) return;
    this.#watched.add(pool);
    this.#model.agenda.after(this.#model.timing.poolSyncSeconds, () => {
      this.#watched.delete(pool);
      const size = wantedSize(pool);
      if (staying(pool).length >= size || pool.cluster.pools.get(pool.id) !== pool) return;
      if (this.#tasks.isBusy(pool) || pool.supply?.machines === 0) this.watch(pool);
      else this.scaleTo(pool, size);
    });
  }
}

export function wantedSize({ desired, autoscaling }: Pool): number {
  return autoscaling.enabled ? Math.min(Math.max(desired, autoscaling.min), autoscaling.max) : desired;
}

function staying(pool: Pool): Member[] {
  return [...pool.members].filter((member) => !member.leaving);
}
