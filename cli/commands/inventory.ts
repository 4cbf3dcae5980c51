import { allItems } from "../../lib/client/index.ts";
import { formatTaint } from "../../lib/core/labels.ts";
import { jsonOption, type Register } from "../options.ts";
import { type ListFlags, printList } from "../output/list.ts";
import { type Span, styled } from "../output/screen.ts";
import { labelTexts } from "./nodes.ts";

const HEALTH_STYLES = { ready: "green", busy: "yellow", broken: "red" } as const;

const NO_SCAN =
  "This lists what the cluster's `eligible` names or tags. On your own servers, a host in its `networks` is not listed, and can still join.";

function healthWord(health: keyof typeof HEALTH_STYLES, cloudState?: string): Span {
  return styled(HEALTH_STYLES[health], health === "ready" || !cloudState ? health : `${health} (${cloudState})`);
}

export const registerInventory: Register = (program, context) => {
  program
    .command("clusters")
    .description("list the clusters that your token may use")
    .addOption(jsonOption("the list"))
    .action(async (flags: ListFlags) => {
      const client = context.client();
      printList(context, flags, "clusters", await allItems((page) => client.listClusters(page)), {
        NAME: ({ name }) => name,
        ID: ({ id }) => id,
        CLOUD: ({ cloud, type }) => cloud ?? type,
        REGION: ({ region }) => region,
        VERSION: ({ version }) => version,
        HEALTH: ({ health, cloudState, error }) =>
          error ? styled("red", error.message) : health && healthWord(health, cloudState),
      });
    });

  program
    .command("pools")
    .description("list a cluster's node pools")
    .argument("<CLUSTER>")
    .addOption(jsonOption("the list"))
    .action(async (cluster: string, flags: ListFlags) => {
      const client = context.client();
      printList(context, flags, "pools", await allItems((page) => client.listPools(cluster, page)), {
        NAME: ({ name, isDefault, groupType }) =>
          isDefault || groupType ? [name, styled("dim", ` (${groupType ?? "default"})`)] : name,
        ID: ({ id }) => id,
        NODES: ({ size }) => String(size),
        AUTOSCALING: ({ autoscaling }) => autoscaling && `${autoscaling.min}-${autoscaling.max}`,
        HEALTH: ({ health, cloudState }) => healthWord(health, cloudState),
        LABELS: ({ labels }) => labelTexts(labels).join(","),
        TAINTS: ({ taints }) => taints.map(formatTaint).join(","),
      });
    });

  program
    .command("machines")
    .description("list the machines that may join a cluster")
    .argument("<CLUSTER>")
    .addOption(jsonOption("the list"))
    .action(async (cluster: string, flags: ListFlags) => {
      const client = context.client();
      const machines = await allItems((page) => client.listMachines(cluster, page));
      printList(context, flags, "eligible machines", machines, {
        ID: ({ id }) => id,
        NAME: ({ name }) => name,
        TYPE: ({ instanceType }) => instanceType,
        ADDRESS: ({ privateIp }) => privateIp,
        BILLING: ({ billing }) => billing,
        "CAN JOIN": ({ canJoin, error }) => (canJoin ? styled("green", "yes") : `no: ${error?.message}`),
      });
      if (machines.length === 0 && !flags.json) context.err.print([NO_SCAN]);
    });
};
