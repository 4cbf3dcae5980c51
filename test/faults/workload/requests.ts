import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";
import { POOLS, type Site } from "./world.ts";

export const CONSENT = { confirmDiskWipe: true, confirmDataDiskWipe: true };

export interface Scene {
  trial: Trial;
  dice: Dice;
  site: Site;
}

/** Mostly machines that the request suits at this moment, and now and then any. */
function machines({ trial, dice, site }: Scene, wantsMembers: boolean) {
  const suited = site.machineIds.filter((id) => Boolean(trial.witness.see(id).member) === wantsMembers);
  return dice.some(suited.length > 0 && dice.chance(0.75) ? suited : site.machineIds, dice.between(1, 3));
}

function consent({ dice }: Scene) {
  return dice.chance(0.93) ? CONSENT : {};
}

function kubernetesConfig({ dice }: Scene) {
  return {
    labels: { team: dice.pick(["ml", "web", "data"]) },
    taints: dice.chance(0.7) ? [{ key: "gpu", value: dice.pick(["a10", "h20"]), effect: "NoSchedule" }] : [],
    ...(dice.chance(0.15) && { cordon: dice.chance(0.6) }),
  };
}

function destination(scene: Scene) {
  const { trial, dice, site } = scene;
  const isDefaultPool = dice.chance(0.25);
  const script = `export PASSWORD=${dice.fraction()}`;
  const initializeScript = Buffer.from(script).toString("base64");
  trial.secrets.push(script, initializeScript);
  return {
    ...(isDefaultPool ? site.clusterId !== "ack-demo" && { initializeScript } : { nodePoolId: dice.pick(POOLS) }),
    kubernetesConfig: kubernetesConfig(scene),
    timeoutMinutes: dice.between(2, 4),
    onFailure: dice.pick(["rollback", "rollback", "rollback", "rollback-all", "rollback-all", "keep"]),
    ...(dice.chance(0.3) && { canary: 1 }),
    ...(dice.chance(0.15) && { maxFailures: 0 }),
  };
}

function removal(scene: Scene) {
  const { dice } = scene;
  const drain = { timeoutMinutes: dice.between(1, 2), maxUnavailable: dice.between(1, 2), force: dice.chance(0.15) };
  return { nodes: machines(scene, true), drain, ...consent(scene) };
}

/** Each kind of request, apart from its `kind` and `clusterId`. */
export const REQUESTS: Record<string, { weight: number; draw(scene: Scene): object }> = {
  join: {
    weight: 5,
    draw: (scene) => ({ instanceIds: machines(scene, false), ...destination(scene), ...consent(scene) }),
  },
  remove: { weight: 3, draw: removal },
  move: { weight: 2, draw: (scene) => ({ ...removal(scene), to: destination(scene) }) },
  configure: {
    weight: 2,
    draw: (scene) => ({
      nodes: machines(scene, true),
      kubernetesConfig: kubernetesConfig(scene),
      removeLabels: scene.dice.chance(0.3) ? ["tier"] : [],
    }),
  },
};

export function drawRequest(scene: Scene) {
  const kind = scene.dice.weighted(REQUESTS);
  return { kind, clusterId: scene.site.clusterId, ...REQUESTS[kind]?.draw(scene) };
}
