import { z } from "zod";
import { Busy, CallRejected } from "../../core/errors.ts";
import type { Receipt } from "../../core/ports/inventory.ts";
import type { InTimeGuard, PoolActivity, ReleaseOrder, Scaling, SizeOrder } from "../../core/ports/scaling.ts";
import type { HuaweiClient } from "./client.ts";
import { setScaleInLock } from "./membership.ts";
import { listNodes } from "./nodes.ts";
import { type PoolReply, poolIdOf, readPools, toPool } from "./pools.ts";

type Place = Pick<SizeOrder, "cluster" | "pool">;

function isAtRest({ status }: PoolReply): boolean {
  return status.creatingNode + status.deletingNode === 0 && status.phase !== "Synchronizing";
}

function shortageOf({ status }: PoolReply): string | undefined {
  const unscalable = status.conditions.find(({ type, status }) => type === "Scalable" && status === "False");
  if (unscalable) return [unscalable.reason ?? "not scalable", unscalable.message].filter(Boolean).join(": ");
  return status.phase === "SoldOut" || status.phase === "Error" ? status.phase : undefined;
}

/**
 * CCE's call that deletes one node would delete anybody's server, so it is not in the client. A release instead locks
 * every node that stays and lowers the count to just those: the cloud has no choice, and its own lock guards the rest.
 */
export class CceScaling implements Scaling {
  constructor(private readonly client: HuaweiClient) {}

  async inspect(clusterId: string, poolId: string): Promise<PoolActivity | undefined> {
    const reply = await this.readPool(clusterId, poolId);
    return reply && { pool: toPool(reply), isAtRest: isAtRest(reply), shortage: shortageOf(reply) };
  }

  async setDesiredSize(order: SizeOrder): Promise<Receipt> {
    const { spec, status } = await this.requireRest(order);
    if (spec.initialNodeCount !== order.pool.desiredSize || status.currentNode > order.size) {
      throw new Busy(`The pool ${order.pool.name} has just changed`);
    }
    order.requireInTime();
    return this.scale(order, order.size);
  }

  async setMinimum({ cluster, pool, size, requireInTime }: SizeOrder): Promise<Receipt> {
    const autoscaling = (await this.readPool(cluster.id, pool.id))?.spec.autoscaling;
    if (!autoscaling?.enable) throw new Busy(`The pool ${pool.name} has just changed`);
    requireInTime();
    await this.client.write({
      name: "UpdateNodePool",
      method: "PUT",
      path: ["clusters", cluster.id, "nodepools", pool.id],
      body: {
        metadata: { name: pool.name },
        // Without this flag, an update empties the pool.
        spec: { ignoreInitialNodeCount: true, autoscaling: { ...autoscaling, minNodeCount: size } },
      },
      priority: "normal",
      isRepeatable: false,
      reply: z.unknown(),
    });
    return {};
  }

  async prepareRelease(order: ReleaseOrder): Promise<void> {
    await this.requireRest(order);
    const { going, staying } = await this.divide(order);
    await setScaleInLock(this.client, order.cluster.id, staying, "lock");
    // An earlier release of the same scale locked these when they were the ones to stay.
    await setScaleInLock(this.client, order.cluster.id, going, "unlock");
  }

  async release(order: ReleaseOrder, requireInTime: InTimeGuard): Promise<Receipt> {
    const { going, staying } = await this.divide(order);
    // Nodes show no lock, but the pool counts them: if the sums agree, the unlocked nodes are just those that go.
    const { spec, status } = await this.requireRest(order);
    const isExact =
      going.length === order.members.length &&
      status.currentNode === going.length + staying.length &&
      spec.initialNodeCount >= status.currentNode &&
      (status.scaleGroupStatuses[0]?.scaleDownDisabledNodeCount ?? 0) === staying.length;
    if (!isExact) throw new Busy(`CCE does not yet show every other node of ${order.pool.name} as locked`);
    requireInTime();
    return going.length === 0 ? {} : this.scale(order, staying.length);
  }

  private async readPool(clusterId: string, poolId: string): Promise<PoolReply | undefined> {
    return (await readPools(this.client, clusterId)).find((reply) => poolIdOf(reply) === poolId);
  }

  private async requireRest({ cluster, pool }: Place): Promise<PoolReply> {
    const reply = await this.readPool(cluster.id, pool.id);
    if (!reply || !isAtRest(reply)) throw new Busy(`The pool ${pool.name} is adding or removing nodes`);
    if (reply.status.scaleGroupStatuses.length <= 1) return reply;
    throw new CallRejected(
      "ScaleGroups",
      `The pool ${pool.name} has several scale groups, each with a count of its own.`,
    );
  }

  /** The pool's node ids, by whether the order names them. */
  private async divide({ cluster, pool, members }: ReleaseOrder): Promise<{ going: string[]; staying: string[] }> {
    const named = new Set(members.map(({ nodeId }) => nodeId));
    const nodes = await listNodes(this.client, cluster.id);
    const all = nodes.filter(({ poolId }) => poolId === pool.id).map(({ nodeId }) => nodeId);
    return { going: all.filter((id) => named.has(id)), staying: all.filter((id) => !named.has(id)) };
  }

  private async scale({ cluster, pool }: Place, desiredNodeCount: number): Promise<Receipt> {
    try {
      await this.client.write({
        name: "ScaleNodePool",
        method: "POST",
        path: ["clusters", cluster.id, "nodepools", pool.id, "operation", "scale"],
        body: { kind: "NodePool", apiVersion: "v3", spec: { desiredNodeCount, scaleGroups: ["default"] } },
        priority: "normal",
        isRepeatable: false,
        reply: z.unknown(),
      });
    } catch (error) {
      // Its code is the one for any invalid request.
      if (!(error instanceof CallRejected && error.message.includes("No scale task needed"))) throw error;
    }
    return {};
  }
}
