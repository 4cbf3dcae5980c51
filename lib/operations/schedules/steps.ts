import { checkBounds } from "../../core/config/pool-bounds.ts";
import type { Dependencies } from "../../core/ports/dependencies.ts";
import { Calendar, take } from "../../core/schedules/calendar.ts";
import type { ScheduleDefinition } from "../../core/schedules/definition.ts";
import { requireCluster } from "../clusters.ts";
import type { LivePool } from "./pool.ts";

const FIRINGS_READ = 1000;

/** The steps between coming firings that `maxStep` forbids. Somebody may resize the pool in between, so they only warn. */
export async function stepWarnings(
  deps: Dependencies,
  definition: ScheduleDefinition,
  pool: LivePool,
): Promise<string[]> {
  const cluster = await requireCluster(deps, definition.clusterId);
  const sizes = take(new Calendar(definition).after(deps.clock.now()), FIRINGS_READ).map(({ size }) => size);
  const breaches = sizes
    .slice(1)
    .flatMap((to, index) => checkBounds(cluster, [pool.id, pool.name], { from: sizes[index], to }) ?? []);
  return [...new Set(breaches.map(({ message }) => `A firing would be refused: ${message}`))];
}
