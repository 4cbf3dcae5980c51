import { createApi } from "../../functions/api/app.ts";
import { type StepHandlers, stepHandlers } from "../../functions/steps/index.ts";
import { resumeOperations } from "../../functions/tick/recover.ts";
import { tick } from "../../functions/tick/tick.ts";
import type { Parts } from "../../functions/wiring.ts";
import type { Definitions } from "../../lib/core/asl.ts";
import { messageOf } from "../../lib/core/errors.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { hasEnded } from "../../lib/core/views/operation.ts";
import type { Plan } from "../../lib/core/views/plan.ts";
import { STEPS, type StepName } from "../../lib/core/workflow.ts";
import { operationIdOf } from "../../lib/operations/records.ts";
import { Harness, type HarnessOptions } from "../support/harness.ts";
import { type Call, isRemote, LISTENER_URL } from "./calls.ts";
import { Dice } from "./dice.ts";
import { Fleet, Invocation } from "./fleet.ts";
import { observedStore } from "./observed-store.ts";
import { Story } from "./story.ts";
import { type Act, Witness } from "./witness.ts";

const LONGEST_RUN_SECONDS = 12 * 3600;

const WEBHOOK_SECRET = `whsec_${Buffer.from("a webhook secret for the fault runs").toString("base64")}`;

/** Where a run's faults come in. Each may do anything with what it is handed, or pass it on untouched. */
export interface Injectors {
  call?<T>(invocation: Invocation, call: Call, send: () => Promise<T>): Promise<T>;
  step?(invoke: () => Promise<unknown>, title: string): Promise<unknown>;
}

/** What somebody asked for, by their own account. */
export interface Asked {
  key: string;
  /** Every operation id that came back for the key. */
  ids: string[];
  consents: boolean;
  /** It could have been forged, so it may wipe or remove nothing until somebody approves. */
  isDoubtful?: boolean;
  /** Where it was asked, for a trigger that hands back no id. */
  place?: string;
  /** For the rolls that a pool's config asks for. */
  source?: string;
  /** A schedule starts operations again and again. */
  isStanding?: boolean;
}

/** An approval, a cancel or a cleanup that was not turned down, and the plan that its sender had read, if any. */
export interface Agreement {
  operationId: string;
  verb: string;
  plan?: Plan;
  /** The witness's order when it was sent. */
  order: number;
}

interface StepEvent {
  version: string;
  state: { operationId?: string; exchangeId?: string; epoch?: number };
}

function once<T>(make: (deps: Dependencies) => T) {
  const made = new WeakMap<Dependencies, T>();
  return (deps: Dependencies) => {
    const value = made.get(deps) ?? make(deps);
    made.set(deps, value);
    return value;
  };
}

const handlersOf = once(stepHandlers);
const apiOf = once(createApi);

/** One run: the whole service on a fleet of containers, a witness, and what the people in it did. */
export class Trial {
  readonly muster: Harness;
  readonly story = new Story(() => this.time.now());
  readonly witness: Witness;
  readonly fleet: Fleet;
  injectors: Injectors = {};
  indexLagSeconds = 0;
  /** Whether the config lets DingTalk's word alone wipe and remove. */
  trustsDingTalk = false;
  /** Executions that began before an upgrade. */
  readonly outdated = new Set<string>();
  /** Until when each operation is in a crash loop, and the clouds are down. */
  readonly doomed = new Map<string, number>();
  cloudsDownUntil = 0;

  /** The clusters that were there before any stack. */
  readonly givenClusters: Set<string>;
  readonly asked: Asked[] = [];
  readonly mishaps: string[] = [];
  /** Operations for which somebody has sent an approval, and from when. */
  readonly approvals = new Map<string, number>();
  readonly agreements = new Set<Agreement>();
  /** Machines that the user owns, and those among them that were destroyed behind Muster's back. */
  readonly handedOver = new Set<string>();
  readonly vanished = new Set<string>();
  /** From when each Node, by its uid, has had an outsider's cordon. */
  readonly foreignCordons = new Map<string, number>();
  /** Of the requests that arrived after their time-out. */
  readonly lateBodies: string[] = [];
  /** The machines that were made ill, as they were just before. */
  sickness?: Pick<Act, "order" | "world">;
  /** What the config says of pools, from the service's next start. */
  readonly poolSettings: { clusterId: string; pool: string; settings: object }[] = [];
  /** All that left Muster for people's eyes, and what must not be in it. */
  readonly utterances: string[] = [];
  readonly secrets = [WEBHOOK_SECRET];

  private parts!: Parts;
  private readonly latency: Dice;

  constructor(definitions: Definitions, options: HarnessOptions & { seed: number }) {
    this.latency = new Dice(options.seed, "latency");
    this.fleet = new Fleet(
      () => this.parts,
      (invocation, call, send) => this.carry(invocation, call, send),
    );
    let store: Parts["store"] | undefined;
    this.muster = new Harness(definitions, {
      ...options,
      secrets: { WEBHOOK_SECRET },
      config: (config) => {
        config.webhooks = [{ name: "audit", url: LISTENER_URL, secret: "WEBHOOK_SECRET" }];
        for (const { clusterId, pool, settings } of this.poolSettings) {
          const { pools } = config.clusters[clusterId];
          config.clusters[clusterId].pools = { ...pools, [pool]: { ...pools?.[pool], ...settings } };
        }
        options.config?.(config);
      },
      parts: (parts) => {
        store ??= observedStore(parts.store, this);
        const transport: Parts["transport"] = async (request) => {
          if (request.url !== LISTENER_URL) return parts.transport(request);
          this.utterances.push(request.body ?? "");
          return { status: 204, headers: {}, body: "" };
        };
        this.parts = { ...parts, store, transport };
        return {};
      },
      // `fromEntries` forgets that every step is there, and the state machines always send a `StepEvent`.
      handlers: () =>
        Object.fromEntries(STEPS.map((step) => [step, (event: StepEvent) => this.step(step, event)])) as StepHandlers,
      tick: () => this.fleet.invoke("tick", new Invocation("the tick"), tick),
    });
    this.givenClusters = new Set(this.simulator.model.clusters.keys());
    this.witness = new Witness(this.simulator, this.story);
  }

  get time() {
    return this.muster.time;
  }

  get simulator() {
    return this.muster.simulator;
  }

  get isAtRest() {
    const haveEnded = () => [...this.witness.operations.values()].every(({ status }) => hasEnded(status));
    return this.muster.engine.runningNames.length === 0 && haveEnded() && this.fleet.isIdle;
  }

  startedBy({ key, ids, place, source }: Asked) {
    // A copy of a request may wake up, and be accepted, after another copy has been turned down.
    const late = operationIdOf("admin", key);
    return [...this.witness.operations.values()].filter(
      ({ id, actor, ancestors, ...operation }) =>
        [...ids, late].includes(id) ||
        (ancestors.length === 0 && (operation.source === source || (place && actor.via?.endsWith(place)))),
    );
  }

  sleep(seconds: number) {
    return this.time.sleep(seconds * 1000);
  }

  /** Runs time until the work is done. Work that fails, or never ends, counts against the run. */
  async settle(work: Promise<unknown>) {
    let isDone = false;
    void work
      .catch((error: unknown) => this.mishaps.push(messageOf(error)))
      .then(() => {
        isDone = true;
      });
    if (!(await this.time.run(LONGEST_RUN_SECONDS, () => isDone))) this.mishaps.push("somebody is still waiting");
  }

  calm() {
    if (this.injectors.call) this.story.tell("the faults stop");
    this.injectors = {};
    this.indexLagSeconds = 0;
    this.doomed.clear();
  }

  /** One HTTP request. If its handler dies, the gateway answers 502. */
  async http(path: string, init: RequestInit) {
    const serve = async (deps: Dependencies) => {
      const response = await apiOf(deps).request(path, init);
      return { status: response.status, text: await response.text() };
    };
    const invocation = new Invocation(`${init.method} ${path}`);
    const reply = await this.fleet.invoke("api", invocation, serve).catch(() => ({ status: 502, text: "{}" }));
    this.utterances.push(reply.text);
    return reply;
  }

  restart() {
    this.fleet.killAll();
    this.muster.reboot();
    this.fleet.invoke("tick", new Invocation("the start-up"), resumeOperations).catch(() => {});
  }

  private step(step: StepName, event: StepEvent) {
    const { operationId, exchangeId, epoch } = event.state;
    const execution = `${operationId ?? exchangeId}-${epoch ?? "event"}`;
    if (operationId && epoch && this.time.now() < (this.doomed.get(operationId) ?? 0)) {
      // The engine has to be through with starting the Task before it can be stopped.
      return this.sleep(0).then(() => this.muster.engine.abort(execution));
    }
    const sent = this.outdated.has(execution) ? { ...event, version: "0.0.0" } : event;
    const invoke = () => {
      const invocation = new Invocation(step, operationId, execution);
      invocation.isSuperseded = epoch !== undefined && this.muster.histories.has(`${operationId}-${epoch + 1}`);
      return this.fleet.invoke("steps", invocation, (deps) => handlersOf(deps)[step](sent));
    };
    return this.injectors.step?.(invoke, `${step} of ${execution}`) ?? invoke();
  }

  /** Each call takes a drawn time, so that the seed decides how handlers interleave. */
  private async carry<T>(invocation: Invocation, call: Call, send: () => Promise<T>) {
    const forever = () => new Promise<never>(() => {});
    await this.time.sleep(this.latency.between(1, isRemote(call) ? 150 : 20));
    if (invocation.isDead) return forever();
    const watched = () => this.witness.watch(invocation, call, send);
    try {
      return await (this.injectors.call?.(invocation, call, watched) ?? watched());
    } finally {
      if (invocation.isDead) await forever();
    }
  }
}
