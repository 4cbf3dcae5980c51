import { type Cloud, demoWorld } from "../plugin.ts";
import { attachActions } from "./attach.ts";
import type { Backend } from "./backend.ts";
import { clusterActions } from "./clusters.ts";
import { ecsActions } from "./ecs.ts";
import { ACCOUNT, ACK_VERSION, ECS_VERSION, gateway, REGION } from "./gateway.ts";
import { nodeActions } from "./nodes.ts";
import { poolActions } from "./pools.ts";
import { Scaler } from "./scaler.ts";
import { Tasks } from "./tasks.ts";

export const ack: Cloud = {
  name: ACCOUNT,
  secret: "ACK_CREDENTIALS",
  keys: { accessKeyId: "SIMULATED-ACK-KEY", secretAccessKey: "simulated-ack-secret" },
  account: (origin) => ({ cloud: "alibaba", region: REGION, endpoints: { cs: origin, ecs: origin, vpc: origin } }),
  demo: demoWorld(ACCOUNT),
  conventions: {
    zone: `${REGION}-h`,
    instanceType: "ecs.g7.2xlarge",
    defaultPoolName: "default-nodepool",
    id(kind, uuid) {
      const digits = uuid.replaceAll("-", "");
      return kind === "pool" ? `np${digits}` : `i-bp1${digits.slice(-17)}`;
    },
    nodeName: (machine, pool) => `${pool?.nodeNamePrefix ?? `${REGION}.`}${machine.ip}`,
    providerId: ({ machine }) => `${REGION}.${machine.id}`,
    // The kubelet's own. alibabacloud.com/ecs-instance-id comes from the storage add-on, which these clusters lack.
    systemLabels: ({ pool }) => ({ "ack.aliyun.com": pool.cluster.id, "alibabacloud.com/nodepool-id": pool.id }),
    startupTaints: [{ key: "node.cloudprovider.kubernetes.io/uninitialized", value: "true", effect: "NoSchedule" }],
  },
  start(context) {
    const { model } = context;
    const tasks = new Tasks(model);
    const backend: Backend = { model, tasks, scaler: new Scaler(model, tasks), reinstalls: new Map() };
    return gateway(context, {
      [ACK_VERSION]: {
        ...clusterActions(context),
        ...poolActions(backend),
        ...attachActions(backend),
        ...nodeActions(backend),
        ...tasks.actions(),
      },
      [ECS_VERSION]: ecsActions(backend),
    });
  },
};
