import { z } from "zod";
import { looseText } from "../../adapters/read-reply.ts";
import { Busy, CheckFailed } from "../../core/errors.ts";
import type { Receipt } from "../../core/ports/inventory.ts";
import type { PoolActivity, ReleaseOrder, Scaling, SizeOrder } from "../../core/ports/scaling.ts";
import { checkAffinityGroups } from "./checks.ts";
import { listVke, type SignedClient } from "./client.ts";
import { PoolItem, toPool } from "./replies.ts";

/** VKE does not say what becomes of a field that an update leaves out, so all six are sent back. */
const AutoScaling = z.object({
  Enabled: z.boolean().default(false),
  MinReplicas: z.number().default(0),
  MaxReplicas: z.number().optional(),
  DesiredReplicas: z.number().default(0),
  Priority: z.number().optional(),
  SubnetPolicy: looseText,
});
type AutoScaling = z.infer<typeof AutoScaling>;

export class VkeScaling implements Scaling {
  constructor(private readonly client: SignedClient) {}

  async inspect(clusterId: string, poolId: string): Promise<PoolActivity | undefined> {
    const item = await this.readPool(clusterId, poolId, PoolItem);
    if (!item) return undefined;
    const pool = toPool(item);
    const refusal = checkAffinityGroups(pool);
    if (refusal) throw new CheckFailed(refusal.code, refusal.message);
    const { phase, conditions } = item.Status;
    const shortage = conditions.includes("ScalingFailed") ? `${pool.cloudState}: ${pool.details.trouble}` : undefined;
    return { pool, isAtRest: phase === "Running", shortage };
  }

  setDesiredSize(order: SizeOrder): Promise<Receipt> {
    const Count = order.size - (order.pool.desiredSize ?? order.size);
    // A difference can never lower the count, whatever has joined since it was read, and its token applies it once.
    if (Count > 0) return this.write("ScaleNodePool", order, { Count, ClientToken: order.token });
    return this.update(order, () => ({ DesiredReplicas: order.size }));
  }

  setMinimum(order: SizeOrder): Promise<Receipt> {
    return this.update(order, ({ DesiredReplicas }) => ({
      MinReplicas: order.size,
      DesiredReplicas: Math.max(DesiredReplicas, order.size),
    }));
  }

  async release({ cluster, pool, members }: ReleaseOrder): Promise<Receipt> {
    // It is the absence of RetainResources that destroys the machines.
    const parameters = { ClusterId: cluster.id, NodePoolId: pool.id, Ids: members.map(({ nodeId }) => nodeId) };
    if (members.length > 0) await this.client.send({ service: "vke", action: "DeleteNodes", parameters });
    return {};
  }

  private async readPool<Item extends { Id: string }>(
    clusterId: string,
    poolId: string,
    item: z.ZodType<Item>,
  ): Promise<Item | undefined> {
    const items = await listVke(this.client, "ListNodePools", { ClusterIds: [clusterId], Ids: [poolId] }, item);
    return items.find(({ Id }) => Id === poolId);
  }

  private async update(order: SizeOrder, change: (current: AutoScaling) => Partial<AutoScaling>): Promise<Receipt> {
    const { cluster, pool } = order;
    const current = (await this.readPool(cluster.id, pool.id, z.object({ Id: z.string(), AutoScaling })))?.AutoScaling;
    if (!current || current.DesiredReplicas !== pool.desiredSize)
      throw new Busy(`The pool ${pool.name} has just changed`);
    order.requireInTime();
    return this.write("UpdateNodePoolConfig", order, { AutoScaling: { ...current, ...change(current) } });
  }

  private async write(action: string, { cluster, pool }: SizeOrder, fields: object): Promise<Receipt> {
    await this.client.send({ service: "vke", action, parameters: { ClusterId: cluster.id, Id: pool.id, ...fields } });
    return {};
  }
}
