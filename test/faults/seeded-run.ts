import type { Definitions } from "../../lib/core/asl.ts";
import { conclude } from "./conclude.ts";
import { Dice } from "./dice.ts";
import { upheave } from "./injectors/upheavals.ts";
import { drawWeather } from "./injectors/weather.ts";
import { Trial } from "./trial.ts";
import { actAsSomebody, hesitate } from "./workload/people.ts";
import { drawSettings, fallIll, keepUp, loseFirstRebootReply, withKeptPool } from "./workload/upkeep.ts";
import {
  annexOf,
  CLUSTERS,
  drawSite,
  HOSTS_CLUSTER,
  withAnnex,
  withAutoscaledPool,
  withCrowd,
} from "./workload/world.ts";

/** Operations start within this time. A join takes about a minute, so they overlap. */
const BUSY_SECONDS = 300;

/** Faults strike until everybody has finished, or for this long. */
const FAULTY_SECONDS = 1500;

/** The simulator's other answers to what no vendor documents, and the share of runs that have each. */
const SWITCHES = {
  "slow-lists": 0.25,
  "erratic-nodes": 0.25,
  "vke-updated-at-moves": 0.25,
  "vke-opaque-provider-ids": 0.25,
  "reboot-does-nothing": 0.1,
  "ready-through-reboot": 0.25,
  "ack-attached-source-is-ess": 0.25,
  "ack-old-task-is-paused": 0.1,
  "cce-write-quota": 0.25,
  "cce-throttled-writes-land": 0.25,
  "cce-failed-join-vanishes": 0.25,
  "cce-join-drops-tags": 0.1,
  "cce-removal-needs-login": 0.25,
  "cce-lock-needs-installed-node": 0.25,
};

/** Every fourth seed has people's own servers in place of one cloud. */
function isOnHosts(seed: number) {
  return seed % 4 === 0;
}

/** Every tenth seed has two more people, who are slow to confirm a cancel. */
function hasHesitaters(seed: number) {
  return seed % 10 === 5;
}

/** Every fifth seed also keeps up a pool: it is rolled, drained, synced, repaired and maintained. */
function hasUpkeep(seed: number) {
  return seed % 10 === 0 || seed % 10 === 4;
}

/** Draws a world, a workload and faults from the seed, and runs them. The same seed gives the same run. */
export async function runSeed(definitions: Definitions, seed: number) {
  const dice = new Dice(seed, "world");
  const listLagSeconds = dice.pick([0, 2, 2, 10, 25]);
  const needsApproval = dice.chance(0.25);
  const extras = new Dice(seed, "extras");
  const crowds = new Dice(seed, "crowds");
  const hasAnnexes = extras.chance(0.25);
  const trustsDingTalk = extras.chance(0.4);
  const quirks = new Dice(seed, "switches");
  const switches = Object.entries(SWITCHES).flatMap(([name, share]) => (quirks.chance(share) ? name : []));
  const trial = new Trial(definitions, {
    seed,
    world: { clusters: hasAnnexes ? [...CLUSTERS, HOSTS_CLUSTER].map(annexOf) : [], switches },
    timing: {
      joinSeconds: [30, 70],
      registrationLeadSeconds: [5, 20],
      detachSeconds: [10, 40],
      giveUpSeconds: 300,
      listLagSeconds,
    },
    config(config) {
      config.chat.dingtalk.allowDestructive = trustsDingTalk;
      if (needsApproval) config.approvals = [{ minNodes: 2, role: "operator", expiresAfterMinutes: 5 }];
    },
  });
  if (listLagSeconds > 2) trial.story.fault("stale reads", `the clouds' lists lag by ${listLagSeconds} s`);
  for (const name of switches) trial.story.fault(name, "the switch is on");
  trial.trustsDingTalk = trustsDingTalk;
  trial.indexLagSeconds = dice.pick([0, 0, 30, 150]);
  const sites = dice
    .some(CLUSTERS, dice.pick([1, 1, 1, 2]))
    .map((cluster, index) => (index === 0 && isOnHosts(seed) ? HOSTS_CLUSTER : cluster))
    .map((cluster) => drawSite(trial, dice, cluster))
    .map((site) => (extras.chance(0.25) ? withAutoscaledPool(trial, extras, site) : site))
    .map((site) => (crowds.chance(0.25) ? withCrowd(trial, crowds, site) : site))
    .map((site, index) => (index === 0 && hasUpkeep(seed) ? withKeptPool(trial, new Dice(seed, "kept"), site) : site))
    .flatMap((site) => (hasAnnexes ? withAnnex(trial, extras, site) : site));
  trial.injectors = drawWeather(trial, new Dice(seed, "weather"));

  const people = Array.from({ length: dice.between(3, 6) }, async (_, index) => {
    const own = new Dice(seed, `person ${index}`);
    // Some start in the same second, to race for locks.
    await trial.sleep(own.chance(0.4) ? 0 : own.fraction() * BUSY_SECONDS);
    await actAsSomebody({ trial, dice: own, site: own.pick(sites) });
  });
  for (const kind of hasHesitaters(seed) ? (["join", "move"] as const) : []) {
    const own = new Dice(seed, `hesitater ${kind}`);
    people.push(hesitate({ trial, dice: own, site: own.pick(sites) }, kind));
  }
  for (const site of hasUpkeep(seed) ? sites.slice(0, 1) : []) {
    const scene = (stream: string) => ({ trial, dice: new Dice(seed, stream), site });
    drawSettings(scene("pool settings"));
    if (seed % 10 === 0) loseFirstRebootReply(trial);
    people.push(fallIll(scene("sickness")), ...[1, 2, 3].map((index) => keepUp(scene(`keeper ${index}`))));
  }
  const upheavals = Array.from({ length: dice.between(1, 8) }, async (_, index) => {
    const own = new Dice(seed, `upheaval ${index}`);
    await trial.sleep(own.fraction() ** 2 * (BUSY_SECONDS + 100));
    await upheave(trial, own, own.pick(sites));
  });

  trial.time.after(FAULTY_SECONDS * 1000, () => trial.calm());
  await trial.settle(Promise.all([...people, ...upheavals]));
  return conclude(trial);
}
