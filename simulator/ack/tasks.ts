import type { Model } from "../model/model.ts";
import type { Pool } from "../model/types.ts";
import { clusterAt } from "./clusters.ts";
import { ApiError } from "./errors.ts";
import { type Actions, action } from "./gateway.ts";
import { beijingTime, orNull, pageNumber, pageOf, pageSize } from "./parameters.ts";

/** An assumption: how long a task waits for a node before it fails. */
const PATIENCE_SECONDS = 1200;

export type Progress = "pending" | "done" | { failure: string };

/** A task's work on one machine. `look` is called every second until it gives an ending. */
export interface Job {
  instanceId?: string;
  look(): Progress;
}

interface Task {
  id: string;
  type: string;
  pool: Pool;
  poolState: string;
  progress: Map<Job, Progress>;
  createdAt: number;
  endedAt?: number;
}

/** Every write is a task, and a pool runs one at a time. */
export class Tasks {
  readonly #model: Model;
  readonly #tasks = new Map<string, Task>();
  readonly #running = new Map<Pool, Task>();

  constructor(model: Model) {
    this.#model = model;
  }

  isBusy(pool: Pool): boolean {
    return this.#running.has(pool);
  }

  /** The state that reads show, which lags behind the one by which writes are refused. */
  listedState(pool: Pool): string {
    const task = this.#running.get(pool);
    return pool.forced?.phase ?? (task && this.#isListed(task) ? task.poolState : "active");
  }

  requireIdle(pool: Pool): void {
    const clusterState = pool.cluster.forced?.phase ?? "running";
    if (clusterState !== "running") throw new ApiError(400, "ErrorClusterState", `The cluster is ${clusterState}.`);
    const state = pool.forced?.phase ?? this.#running.get(pool)?.poolState ?? "active";
    if (state !== "active") throw new ApiError(400, "InvalidNodePoolStatus.Forbidden", `The node pool is ${state}.`);
  }

  start(pool: Pool, type: string, poolState: string, jobs: Job[]): { task_id: string } {
    const { random, agenda } = this.#model;
    const id = `T-${random.hex("ack/task").slice(0, 24)}`;
    const progress = new Map<Job, Progress>(jobs.map((job) => [job, "pending"]));
    const task = { id, type, pool, poolState, progress, createdAt: agenda.now };
    this.#tasks.set(id, task);
    this.#running.set(pool, task);
    agenda.after(1, () => this.#advance(task, 1));
    return { task_id: id };
  }

  actions(): Actions {
    const query = { page_number: pageNumber, page_size: pageSize };
    return {
      DescribeTaskInfo: action("GET /tasks/*", {}, ({ ids: [id = ""] }) => {
        const task = this.#tasks.get(id);
        if (!task) throw new ApiError(404, "SimulatedTaskNotFound", `There is no task ${id}.`);
        const { id: cluster_id } = task.pool.cluster;
        return {
          ...summarise(task),
          cluster_id,
          target: { id: cluster_id, type: "cluster" },
          task_result: results(task),
        };
      }),
      DescribeClusterTasks: action("GET /clusters/*/tasks", { query }, ({ ids, query }) => {
        const cluster = clusterAt(this.#model, ids);
        const tasks = [...this.#tasks.values()].filter((task) => task.pool.cluster === cluster && this.#isListed(task));
        const { items, info } = pageOf(tasks, query.page_number, query.page_size);
        return { tasks: orNull(items.map(summarise)), page_info: info };
      }),
    };
  }

  #advance(task: Task, seconds: number): void {
    let isPending = false;
    for (const [job, before] of task.progress) {
      if (before !== "pending") continue;
      const progress = job.look();
      if (progress !== "pending") task.progress.set(job, progress);
      else if (seconds >= PATIENCE_SECONDS) task.progress.set(job, { failure: "Timed out waiting for the node." });
      else isPending = true;
    }
    if (isPending) {
      this.#model.agenda.after(1, () => this.#advance(task, seconds + 1));
    } else {
      task.endedAt = this.#model.agenda.now;
      this.#running.delete(task.pool);
    }
  }

  #isListed({ createdAt }: Task): boolean {
    const { agenda, timing } = this.#model;
    return agenda.now >= createdAt + agenda.span(timing.listLagSeconds);
  }
}

function summarise({ id, type, progress, createdAt, endedAt }: Task): object {
  const failure = [...progress.values()].find((each) => typeof each === "object")?.failure;
  const ending = failure ? { state: "fail", error: { code: "400", message: failure } } : { state: "success" };
  return {
    task_id: id,
    task_type: type,
    ...(endedAt === undefined ? { state: "running" } : ending),
    created: beijingTime(createdAt),
    updated: beijingTime(endedAt ?? createdAt),
  };
}

function results(task: Task): object[] | null {
  const words = { pending: "initial", done: "success" };
  return orNull(
    [...task.progress].flatMap(([{ instanceId }, progress]) =>
      instanceId ? [{ data: instanceId, status: typeof progress === "string" ? words[progress] : "failed" }] : [],
    ),
  );
}
