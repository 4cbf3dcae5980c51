import type { Model } from "../model/model.ts";
import type { Cluster, Member } from "../model/types.ts";
import { notFound } from "./errors.ts";
import { goTime, PROJECT, type Route, route } from "./route.ts";

const KEPT_SECONDS = 86_400;

export interface JobStatus {
  phase: "Initializing" | "Running" | "Success" | "Failed";
  reason?: string;
}

/** One node's share of a job. */
export interface Part {
  member: Member;
  status(): JobStatus;
}

interface Job {
  uid: string;
  type: "InstallNode" | "RemoveNode";
  cluster: Cluster;
  parts: Part[];
  createdAt: number;
}

export class Jobs {
  readonly #model: Model;
  readonly #jobs = new Map<string, Job>();

  constructor(model: Model) {
    this.#model = model;
  }

  /** Returns the job's id. */
  start(type: Job["type"], cluster: Cluster, parts: Part[]): string {
    const { agenda, random } = this.#model;
    const uid = random.uuid("cce/job");
    this.#jobs.set(uid, { uid, type, cluster, parts, createdAt: agenda.now });
    agenda.after(KEPT_SECONDS, () => this.#jobs.delete(uid));
    return uid;
  }

  get routes(): Route[] {
    return [route("ShowJob", `GET ${PROJECT}/jobs/{job}`, ({ ids }) => this.#describe(ids.job ?? ""))];
  }

  #describe(uid: string): object {
    const job = this.#jobs.get(uid);
    if (!job) throw notFound();
    const { type, cluster, parts, createdAt } = job;
    const subJobs = parts.map(({ member, status }, index) => ({
      kind: "Job",
      apiVersion: "v3",
      metadata: { uid: `${uid}-${index}` },
      spec: {
        type,
        clusterUID: cluster.id,
        resourceID: member.id,
        // A sub-job may or may not name its server, so there is one of each.
        extendParam: type === "InstallNode" ? { serverID: member.machine.id } : undefined,
      },
      status: status(),
    }));
    return {
      kind: "Job",
      apiVersion: "v3",
      metadata: { uid, creationTimestamp: goTime(createdAt) },
      spec: { type: `Batch${type}`, clusterUID: cluster.id, subJobs },
      status: this.#overall(job, subJobs),
    };
  }

  #overall({ createdAt }: Job, subJobs: { status: JobStatus }[]): JobStatus {
    const phases = subJobs.map(({ status }) => status.phase);
    const failures = phases.filter((phase) => phase === "Failed").length;
    if (phases.includes("Running")) return { phase: this.#model.agenda.now > createdAt ? "Running" : "Initializing" };
    if (failures === 0) return { phase: "Success" };
    return { phase: "Failed", reason: `${failures} of ${phases.length} sub-jobs failed` };
  }
}
