import type { Command } from "commander";
import { allItems, type ServiceCidrQuery, type VersionQuery } from "../../lib/client/index.ts";
import { jsonOption, type Register, withExamples } from "../options.ts";
import { type ListFlags, printList } from "../output/list.ts";

export const registerLookUps: Register = (program, context) => {
  const family = withExamples(program.command("lookup").description("find values for a template's parameters"), [
    "lookup clusters ack --state running",
    "lookup versions ack --prefix 1.32 --latest",
    "lookup service-cidr ack --vpc-id vpc-demo --container-cidr 172.22.0.0/16",
  ]);
  const lookUp = (name: string, description: string): Command =>
    family.command(name).description(description).argument("<ACCOUNT>").addOption(jsonOption("the answer"));

  lookUp("clusters", "list an account's clusters, also those that are not in the config")
    .option("--state <STATE>", "all, running, initial or unavailable")
    .action(async (account: string, flags: ListFlags & { state?: string }) => {
      const { accounts } = context.client();
      const clusters = await allItems((page) => accounts.clusters(account, { ...page, state: flags.state }));
      printList(context, flags, "clusters", clusters, {
        ID: ({ id }) => id,
        NAME: ({ name }) => name,
        STATE: ({ cloudState }) => cloudState,
        VERSION: ({ version }) => version,
        NETWORK: ({ networkId }) => networkId,
        "KNOWN AS": ({ knownAs }) => knownAs,
      });
    });

  lookUp("pools", "list the node pools of any of those clusters")
    .argument("<CLUSTER-ID>")
    .action(async (account: string, clusterId: string, flags: ListFlags) => {
      const { accounts } = context.client();
      printList(context, flags, "pools", await allItems((page) => accounts.pools(account, clusterId, page)), {
        ID: ({ id }) => id,
        NAME: ({ name }) => name,
        STATE: ({ cloudState }) => cloudState,
        NODES: ({ size }) => String(size),
      });
    });

  lookUp("versions", "list the Kubernetes versions for a new ACK cluster, newest first")
    .option("--cluster-type <TYPE>", "ManagedKubernetes, Kubernetes or ExternalKubernetes")
    .option("--profile <PROFILE>", "Default, Edge or Serverless")
    .option("--runtime <RUNTIME>", "containerd, docker or Sandboxed-Container.runv")
    .option("--prefix <VERSION>", "such as 1.32")
    .option("--latest", "only the newest")
    .action(async (account: string, { json, ...query }: ListFlags & VersionQuery) => {
      const { items } = await context.client().accounts.kubernetesVersions(account, query);
      printList(context, { json }, "versions", items, {
        VERSION: ({ version }) => version,
        RUNTIMES: ({ runtimes }) => runtimes.map(({ name, version }) => `${name} ${version}`).join(", "),
      });
    });

  lookUp("service-cidr", "suggest a free Service CIDR for a new ACK cluster")
    .option("--vpc-id <ID>", "the cluster's VPC")
    .option("--container-cidr <RANGE>", "the cluster's pod range")
    .action(async (account: string, { json, ...query }: ListFlags & ServiceCidrQuery) => {
      const answer = await context.client().accounts.serviceCidr(account, query);
      if (json) context.out.printJson(answer);
      else context.out.print([answer.serviceCidr]);
    });
};
