import { z } from "zod";
import type { Cluster } from "../../model/types.ts";
import type { Backend } from "../backend.ts";
import { clusterAt } from "../clusters.ts";
import { ApiError } from "../errors.ts";
import { type Actions, action, listAction } from "../gateway.ts";
import { addonConfig } from "./orders.ts";
import type { Addon } from "./records.ts";

const CHANGE_SECONDS = 20;
const OFFERED_VERSION = "v1.2.0";
const NETWORK_ADDONS = ["flannel", "terway-eniip"];
const CATALOGUE = [
  ...NETWORK_ADDONS,
  ...["csi-plugin", "csi-provisioner", "logtail-ds", "metrics-server", "nginx-ingress-controller"],
  ...["ack-node-problem-detector", "arms-prometheus"],
];

const name = z.string();
const config = addonConfig.optional();
const installs = z.array(z.strictObject({ name, version: z.string(), config }));
const upgrades = z.array(z.strictObject({ component_name: name, next_version: z.string(), config })).length(1);
const removals = z.array(z.strictObject({ name, cleanup_cloud_resources: z.boolean().optional() }));

export function newAddon({ version, config = "" }: { version?: string; config?: string }): Addon {
  return { version: version || OFFERED_VERSION, config, state: "active" };
}

export function addonActions({ model, tasks, records }: Backend): Actions {
  const installed = (cluster: Cluster, name = ""): Addon => {
    const addon = records.of(cluster).addons.get(name);
    if (!addon) throw new ApiError(404, "SimulatedAddonNotFound", `The add-on ${name} is not installed.`);
    return addon;
  };
  const change = (cluster: Cluster, addons: Addon[], state: Addon["state"], finish?: () => void): object => {
    if (addons.some((addon) => addon.state !== "active")) {
      throw new ApiError(400, "ErrorClusterState", "An add-on is being changed.");
    }
    for (const addon of addons) addon.state = state;
    return tasks.change(cluster, "running", CHANGE_SECONDS, () => {
      for (const addon of addons) addon.state = "active";
      finish?.();
    });
  };
  const runningAt = (ids: string[]): Cluster => {
    const cluster = clusterAt(model, ids);
    tasks.requireRunning(cluster);
    return cluster;
  };

  return {
    ListAddons: action("GET /addons", { query: { cluster_id: z.string() } }, ({ query }) => {
      clusterAt(model, [query.cluster_id]);
      const addons = CATALOGUE.map((name) => {
        const supported_actions = NETWORK_ADDONS.includes(name) ? ["Upgrade"] : ["Install", "Upgrade", "Uninstall"];
        return { name, version: OFFERED_VERSION, supported_actions };
      });
      return { addons };
    }),
    ListClusterAddonInstances: action("GET /clusters/*/addon_instances", {}, ({ ids }) => ({
      addons: [...records.of(clusterAt(model, ids)).addons].map(([name, { version, state }]) => ({
        name,
        version,
        state,
      })),
    })),
    GetClusterAddonInstance: action("GET /clusters/*/addon_instances/*", {}, ({ ids }) => ({
      name: ids[1],
      ...installed(clusterAt(model, ids), ids[1]),
    })),
    InstallClusterAddons: listAction("POST /clusters/*/components/install", installs, ({ ids, body }) => {
      const cluster = runningAt(ids);
      const { addons } = records.of(cluster);
      const twin = body.find(({ name }) => addons.has(name));
      if (twin) throw new ApiError(400, "SimulatedAddonInstalled", `The add-on ${twin.name} is installed already.`);
      for (const addon of body) addons.set(addon.name, newAddon(addon));
      const added = body.map(({ name }) => installed(cluster, name));
      return change(cluster, added, "updating");
    }),
    ModifyClusterAddon: action("POST /clusters/*/components/*/config", { body: { config } }, ({ ids, body }) => {
      const cluster = runningAt(ids);
      const addon = installed(cluster, ids[1]);
      change(cluster, [addon], "updating", () => Object.assign(addon, body));
      return {};
    }),
    UpgradeClusterAddons: listAction("POST /clusters/*/components/upgrade", upgrades, ({ ids, body: [order] }) => {
      const cluster = runningAt(ids);
      const addon = installed(cluster, order?.component_name);
      const next = { version: order?.next_version, config: order?.config ?? addon.config };
      return change(cluster, [addon], "upgrading", () => Object.assign(addon, next));
    }),
    UnInstallClusterAddons: listAction("POST /clusters/*/components/uninstall", removals, ({ ids, body }) => {
      const cluster = runningAt(ids);
      if (body.some(({ name }) => NETWORK_ADDONS.includes(name))) {
        throw new ApiError(400, "SimulatedAddonRequired", "The network add-on cannot be uninstalled.");
      }
      const leaving = body.map(({ name }) => installed(cluster, name));
      return change(cluster, leaving, "deleting", () => {
        for (const { name } of body) records.of(cluster).addons.delete(name);
      });
    }),
  };
}
