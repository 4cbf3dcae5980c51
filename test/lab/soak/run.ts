// Joins, rolls and removals under a workload, while the service is killed and hosts are cut off.
import { EventEmitter, once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { styleText } from "node:util";
import pRetry from "p-retry";
import { type MusterClient, MusterError, newIdempotencyKey, type OperationView } from "../../../lib/client/index.ts";
import { groupBy } from "../../../lib/core/batches.ts";
import { hasEnded } from "../../../lib/core/views/operation.ts";
import { seededRandom } from "../../support/seeded-random.ts";
import { deployWithBudget, firstHosts, type Host, until } from "../cluster.ts";
import { LabService } from "../service.ts";
import { judge, type SoakRecord, stateOf, verdictOf, type Work } from "./judge.ts";
import { LABELS, lookAt, PATCH_SCRIPT, recordChanges } from "./witness.ts";

const REPLICAS = 4;
const OPERATORS = 3;
/** Leaves the workload a node while one is rolled and another is cut off. */
const FEWEST_MEMBERS = 3;
const LONGEST_OPERATION_SECONDS = 15 * 60;

/** Each actor draws from a sequence of its own, so that the others' pace does not shift it. */
function diceFor(seed: number, actor: string) {
  const random = seededRandom(`${seed}/${actor}`);
  return {
    chance: (share: number) => random() < share,
    between: (least: number, most: number) => least + Math.floor(random() * (most - least + 1)),
    shuffled: <T>(items: Iterable<T>) =>
      [...items]
        .map((item) => ({ item, rank: random() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
}
type Dice = ReturnType<typeof diceFor>;

function requestFor(work: Exclude<Work, "cleanup">, addresses: string[]) {
  const members = { clusterId: "metal", nodes: addresses };
  const roll = { ...members, kind: "roll", reboot: "always" };
  const kubernetesConfig = { labels: LABELS };
  return {
    join: { kind: "join", clusterId: "metal", nodePoolId: "workers", instanceIds: addresses, kubernetesConfig },
    remove: { ...members, kind: "remove" },
    reboot: roll,
    patch: { ...roll, script: btoa(PATCH_SCRIPT) },
    uncordon: { clusterId: "metal", kind: "configure", nodes: addresses, kubernetesConfig: { cordon: false } },
  }[work];
}

class Soak {
  readonly record: SoakRecord = { minAvailable: REPLICAS - 1, maxUnavailable: 1, looks: [], changes: [] };
  readonly service = new LabService({
    cluster: { pools: { workers: { maxUnavailable: this.record.maxUnavailable } } },
  });
  readonly faults = { kills: 0, cuts: 0 };
  private readonly startedAt = Date.now();
  /** One operator at a time has a host, so that each step on it belongs to one operation. */
  private readonly inHand = new Map<Host, Work>();
  /** Emits each kind of work as it starts, with its first host. */
  private readonly starts = new EventEmitter();
  private ending: AbortSignal;

  constructor(
    private readonly hosts: Host[],
    private readonly seed: number,
  ) {}

  async run(minutes: number) {
    await this.service.start();
    const stopRecording = recordChanges(this.record.changes);
    await this.carryOut("join", this.hosts.slice(0, FEWEST_MEMBERS + 1));
    await deployWithBudget("web", REPLICAS);

    this.ending = AbortSignal.timeout(Math.round(minutes * 60_000));
    const operators = Array.from({ length: OPERATORS }, (_, index) => diceFor(this.seed, `operator ${index}`));
    await Promise.all([
      this.repeat(diceFor(this.seed, "kills"), (dice) => this.killService(dice)),
      this.repeat(diceFor(this.seed, "cuts"), (dice) => this.cutOff(dice)),
      ...operators.map((each) => this.repeat(each, (dice) => this.operate(dice))),
    ]);
    // Long enough for a stray reboot to show, or a stray kubelet to register.
    await setTimeout(5000);
    this.record.looks.push(...(await Promise.all(this.hosts.map(lookAt))));
    stopRecording();
  }

  private say(text: string) {
    console.log(styleText("dim", new Date(Date.now() - this.startedAt).toISOString().slice(11, 19)), text);
  }

  private async repeat(dice: Dice, act: (dice: Dice) => Promise<void>) {
    while (!this.ending.aborted) await act(dice);
  }

  /** Returns `false`, early, if the soak's time is up. */
  private pause(seconds: number) {
    return setTimeout(seconds * 1000, true, { signal: this.ending }).catch(() => false);
  }

  /**
   * A join or a removal is over in seconds, so half of the faults lie in wait for the next one, for up to 20 s.
   * Returns its host, at some moment of its first three seconds.
   */
  private async lieInWait(dice: Dice): Promise<Host | undefined> {
    const [work] = dice.shuffled(["join", "remove", undefined, undefined]);
    const seconds = dice.between(0, 30) / 10;
    if (!work) return undefined;
    const [host] = await once(this.starts, work, { signal: AbortSignal.timeout(20_000) }).catch(() => []);
    await this.pause(seconds);
    return host;
  }

  private async killService(dice: Dice) {
    if (!(await this.pause(dice.between(3, 30)))) return;
    await this.lieInWait(dice);
    if (this.ending.aborted) return;
    const seconds = dice.between(0, 5);
    await this.service.kill();
    this.faults.kills++;
    this.say(`the service is killed, for ${seconds} s`);
    await this.pause(seconds);
    await this.service.start();
  }

  /** Mostly a host that is being worked on. A long cut outlasts the 50 s after which its Node is not Ready. */
  private async cutOff(dice: Dice) {
    if (!(await this.pause(dice.between(3, 20)))) return;
    const host =
      (await this.lieInWait(dice)) ??
      dice.shuffled(dice.chance(0.8) && this.inHand.size > 0 ? this.inHand.keys() : this.hosts)[0];
    if (this.ending.aborted) return;
    const seconds = dice.chance(0.15) ? dice.between(55, 75) : dice.between(2, 20);
    await host.setNetwork("down");
    this.faults.cuts++;
    this.say(`${host.name} is cut off, for ${seconds} s`);
    await this.pause(seconds);
    await host.setNetwork("up");
  }

  private hostsThatAre(state: string) {
    return this.hosts.filter(({ name }) => {
      const look = this.record.looks.findLast(({ host }) => host === name);
      return (look ? stateOf(look) : "spare") === state;
    });
  }

  private async operate(dice: Dice) {
    if (!(await this.pause(dice.between(1, 3)))) return;
    const [work] = dice.shuffled(["join", "join", "remove", "remove", "reboot", "patch"] as const);
    const staying = this.hostsThatAre("joined").filter((host) => this.inHand.get(host) !== "remove");
    const free = (work === "join" ? this.hostsThatAre("spare") : staying).filter((host) => !this.inHand.has(host));
    const most = work === "remove" ? Math.max(0, staying.length - FEWEST_MEMBERS) : free.length;
    const hosts = dice.shuffled(free).slice(0, Math.min(most, dice.between(1, 2)));
    if (hosts.length === 0) return;

    for (const host of hosts) this.inHand.set(host, work);
    const doomed = work === "join" && dice.chance(0.2) ? hosts.at(-1) : undefined;
    if (doomed) this.say(`${doomed.name} is set to fail its join`);
    await doomed?.breakJoin();
    await this.carryOut(work, hosts);
    await doomed?.fixJoin();
    for (const host of hosts) this.inHand.delete(host);
  }

  /** The service has another port after each start, so each try takes its client anew. */
  private call<T>(send: (client: MusterClient) => Promise<T>) {
    const shouldRetry = (error: Error) => error instanceof MusterError && error.isTransient;
    return pRetry(() => send(this.service.client), { shouldRetry, retries: 60, factor: 1 });
  }

  /** Then does what the report tells a person to: cleans up, or opens a node that was left cordoned. */
  private async carryOut(work: Exclude<Work, "cleanup">, hosts: Host[]) {
    const addresses = hosts.map(({ address }) => address);
    const options = { idempotencyKey: newIdempotencyKey() };
    const { id } = await this.call((client) => client.submit(requestFor(work, addresses), options));
    this.starts.emit(work, hosts[0]);
    let operation = await this.follow(work, id, hosts);
    const hostsLeft = (outcome: string) =>
      hosts.filter(({ address }) => operation.targets.some((each) => each.id === address && each.outcome === outcome));

    if (operation.status === "needs-attention") {
      await this.call(
        async (client) => (await client.getOperation(id)).status === "needs-attention" && client.cleanup(id),
      );
      operation = await this.follow("cleanup", id, hostsLeft("needs-attention"));
    }
    if (work !== "uncordon" && hostsLeft("kept").length > 0) await this.carryOut("uncordon", hostsLeft("kept"));
  }

  private async follow(work: Work, operationId: string, hosts: Host[]) {
    this.say(`${work} ${hosts.map(({ name }) => name).join(" ")}: ${operationId}`);
    let operation: OperationView;
    await until(async () => {
      operation = await this.call((client) => client.getOperation(operationId));
      return hasEnded(operation.status);
    }, LONGEST_OPERATION_SECONDS);
    for (const host of hosts) {
      const { outcome, error } = operation.targets.find(({ id }) => id === host.address) ?? {};
      const report = { work, operationId, outcome: outcome ?? "refused" };
      const look = { ...(await lookAt(host)), report };
      this.record.looks.push(look);
      const reason = (error ?? operation.error)?.message;
      this.say(`${work} ${host.name}: ${report.outcome}, and it is ${stateOf(look)}${reason ? `. ${reason}` : ""}`);
    }
    return operation;
  }
}

/** For each kind of work: its operations, and the outcomes of their hosts. */
function tallyLines({ looks }: SoakRecord) {
  const reports = looks.flatMap(({ report }) => report ?? []);
  return [...groupBy(reports, ({ work }) => work)].map(([work, all]) => {
    const outcomes = [...groupBy(all, ({ outcome }) => outcome)].map(([outcome, { length }]) => `${length} ${outcome}`);
    return `  ${work}: ${new Set(all.map(({ operationId }) => operationId)).size}, whose hosts were ${outcomes.join(", ")}`;
  });
}

/** Returns an exit status. */
export async function soak(hostCount: number, minutes: number, seed: number) {
  console.log(`Soaking for ${minutes} min, with --seed ${seed}.`);
  const run = new Soak(firstHosts(hostCount), seed);
  const { record, service, faults } = run;
  let isSound = false;
  try {
    await run.run(minutes);
    const operations = new Set(record.looks.flatMap(({ report }) => report?.operationId ?? []));
    console.log(`\nOperations: ${operations.size}. Kills of the service: ${faults.kills}. Cuts: ${faults.cuts}.`);
    console.log(tallyLines(record).join("\n"));
    // The next kill would start a crashed service again, and hide it.
    if (service.crashes > 0)
      console.log(styleText("red", "broken"), `the service ended by itself ${service.crashes} times`);
    const judgements = judge(record);
    for (const judgement of judgements) {
      const verdict = verdictOf(judgement);
      const evidence = judgement.evidence.map(([count, of]) => `${of}: ${count}`).join(", ");
      console.log(styleText(verdict === "holds" ? "green" : "red", verdict), `${judgement.claim} (${evidence})`);
      for (const fault of judgement.faults) console.log(`  ${fault}`);
    }
    isSound = service.crashes === 0 && judgements.every((judgement) => verdictOf(judgement) === "holds");
    return isSound ? 0 : 1;
  } finally {
    await service.kill();
    if (!isSound) {
      const folder = mkdtempSync(`${tmpdir()}/muster-soak-`);
      writeFileSync(`${folder}/record.json`, JSON.stringify(record));
      writeFileSync(`${folder}/service.log`, service.log);
      console.log(`The record and the service's log are in ${folder}`);
    }
  }
}
