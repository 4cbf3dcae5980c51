import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";
import type { Site } from "../workload/world.ts";
import { crashLoop } from "./crash-loop.ts";

/** Labels and taints whose keys start with this are somebody else's. */
export const FOREIGN = "theirs-";

interface Scene {
  trial: Trial;
  dice: Dice;
  site: Site;
  /** Counts the fault, and puts it in the story. */
  tell(detail: string): void;
}

interface Upheaval {
  weight: number;
  happen(scene: Scene): unknown;
}

function executionsOf({ muster }: Trial) {
  return muster.engine.runningNames.filter((name) => !name.includes("-event-"));
}

function anyNode({ trial, dice, site }: Scene) {
  const sights = site.machineIds.map((id) => trial.witness.see(id));
  const nodes = sights.flatMap(({ clusterId, node }) => (clusterId === site.clusterId && node) || []);
  return dice.some(nodes, 1)[0];
}

/** Faults that strike at a moment of their own, whatever Muster is doing. */
export const UPHEAVALS: Record<string, Upheaval> = {
  "stopped execution": {
    weight: 8,
    happen({ trial, dice, tell }) {
      for (const name of dice.some(trial.muster.engine.runningNames, 1)) {
        tell(name);
        trial.muster.engine.abort(name);
      }
    },
  },
  "crash loop": {
    weight: 2,
    happen({ trial, dice, tell }) {
      for (const victim of dice.some(executionsOf(trial), 1).map((name) => name.replace(/-\d+$/, ""))) {
        tell(victim);
        crashLoop(trial, victim);
      }
    },
  },
  restart: {
    weight: 5,
    happen({ trial, tell }) {
      tell("every handler and execution dies");
      trial.restart();
    },
  },
  upgrade: {
    weight: 4,
    happen({ trial, tell }) {
      tell("running executions meet handlers of another version");
      for (const name of executionsOf(trial)) trial.outdated.add(name);
      trial.fleet.replaceContainers();
    },
  },
  "Kubernetes outage": {
    weight: 4,
    async happen({ trial, dice, site, tell }) {
      const seconds = dice.chance(0.06) ? 3000 : dice.between(10, 400);
      tell(`${site.clusterId}, for ${seconds} s`);
      trial.simulator.kubernetes(site.clusterId).setOutage(true);
      await trial.sleep(seconds);
      trial.simulator.kubernetes(site.clusterId).setOutage(false);
    },
  },
  "cloud outage": {
    weight: 2,
    happen({ trial, dice, tell }) {
      const seconds = dice.between(10, 400);
      tell(`for ${seconds} s`);
      trial.cloudsDownUntil = trial.time.now() + seconds * 1000;
    },
  },
  "tasks that pause": {
    weight: 2,
    async happen({ trial, dice, site, tell }) {
      if (!site.clusterId.startsWith("ack")) return;
      const seconds = dice.between(10, 900);
      tell(`for ${seconds} s`);
      trial.simulator.turnOn("ack-tasks-pause");
      await trial.sleep(seconds);
      trial.simulator.model.switches.delete("ack-tasks-pause");
    },
  },
  "machine that vanishes": {
    weight: 2,
    happen({ trial, dice, site, tell }) {
      const id = dice.pick(site.machineIds);
      tell(id);
      trial.vanished.add(id);
      trial.simulator.destroyInstance(id);
    },
  },
  "host out of reach": {
    weight: 4,
    async happen({ trial, dice, site, tell }) {
      const host = trial.simulator.hosts.find(dice.pick(site.machineIds));
      if (!host) return;
      const seconds = dice.between(5, 400);
      tell(`${host.machine.id}, for ${seconds} s`);
      host.settings.reachable = false;
      await trial.sleep(seconds);
      host.settings.reachable = true;
    },
  },
  "host that restarts": {
    weight: 4,
    happen({ trial, site, tell }) {
      const hosts = site.machineIds.flatMap((id) => trial.simulator.hosts.find(id) ?? []);
      for (const host of hosts.filter(({ queue }) => queue.length > 0)) {
        tell(`${host.machine.id}, in the middle of a step`);
        host.reboot();
      }
    },
  },
  "outsider's label and taint": {
    weight: 8,
    happen(scene) {
      const name = anyNode(scene)?.metadata.name;
      if (!name) return;
      const key = `${FOREIGN}${scene.trial.story.lines.length}`;
      scene.tell(`${key} on ${name}`);
      scene.trial.simulator.kubernetes(scene.site.clusterId).editNode(name, ({ metadata, spec }) => {
        metadata.labels[key] = "yes";
        spec.taints = [...(spec.taints ?? []), { key, value: "yes", effect: "PreferNoSchedule" }];
      });
    },
  },
  "outsider's cordon": {
    weight: 4,
    happen(scene) {
      const { trial, site, tell } = scene;
      const node = anyNode(scene);
      // Nobody could tell a second cordon from the first.
      if (!node || node.spec.unschedulable) return;
      tell(node.metadata.name);
      trial.foreignCordons.set(node.metadata.uid, trial.witness.order);
      trial.simulator.kubernetes(site.clusterId).editNode(node.metadata.name, ({ spec }) => {
        spec.unschedulable = true;
      });
    },
  },
};

export async function upheave(trial: Trial, dice: Dice, site: Site) {
  const name = dice.weighted(UPHEAVALS);
  await UPHEAVALS[name]?.happen({ trial, dice, site, tell: (detail) => trial.story.fault(name, detail) });
}
