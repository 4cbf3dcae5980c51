import { randomUUID } from "node:crypto";
import { BatchWriteItemCommand, type DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { tick } from "../functions/tick/tick.ts";
import { wire } from "../functions/wiring.ts";
import { DynamoStore } from "../lib/adapters/store/dynamo-store.ts";
import { firstRevision, toItem } from "../lib/adapters/store/items.ts";
import { inBatches } from "../lib/core/batches.ts";
import { Clock, wallTime } from "../lib/core/clock.ts";
import { parseConfig } from "../lib/core/config/config.ts";
import { isRecord } from "../lib/core/input/fields.ts";
import type { Engine } from "../lib/core/ports/engine.ts";
import { type ScheduleRecord, schedules } from "../lib/core/records/schedule.ts";
import { parseSchedule } from "../lib/core/schedules/definition.ts";
import { nextLookAt } from "../lib/operations/schedules/choose.ts";
import { createSimulator } from "../simulator/index.ts";
import { startDynalite } from "../test/support/dynalite.ts";
import { MemorySecrets } from "../test/support/memory-secrets.ts";
import type { Figure } from "./figures.ts";

const SAVED_AT = Date.parse("2027-03-01T07:00:00Z");
const FIRING_AT = Date.parse("2027-03-01T08:00:00Z");
const BATCH_WRITE_LIMIT = 25;

interface TickFigures {
  due: number;
  /** Executions that the tick asked the engine for. */
  started: number;
  /** Table items and index entries, by DynamoDB's own count. */
  itemsRead: number;
  /** Real time from the start of the tick to the last of those requests. */
  lastStartSeconds: number;
}

/** Schedules as saving leaves them, each for a pool of its own. */
function recordsOf(count: number, cron: string, cluster: { name: string; id: string }): ScheduleRecord[] {
  const written = { clusterId: cluster.name, nodePoolId: "workers", timezone: "UTC", rules: [{ cron, size: 3 }] };
  const version = {
    id: "first",
    definition: parseSchedule(written, SAVED_AT),
    cluster,
    pool: { id: "workers", name: "workers" },
    savedBy: { name: "admin", role: "admin" as const, clusters: ["all"] },
    source: "api" as const,
    savedAt: SAVED_AT,
  };
  const state = { firedThrough: SAVED_AT, spoiled: [], history: [], wakeAt: nextLookAt(version, SAVED_AT, SAVED_AT) };
  return Array.from({ length: count }, () => {
    const name = randomUUID();
    return { name, version: { ...version, pool: { id: name, name } }, ...state };
  });
}

async function fill(client: DynamoDBClient, table: string, records: ScheduleRecord[]): Promise<void> {
  for (const batch of inBatches(records, BATCH_WRITE_LIMIT)) {
    const items = batch.map((record) => toItem(schedules, { ...record, revision: firstRevision(record) }));
    const RequestItems = { [table]: items.map((Item) => ({ PutRequest: { Item } })) };
    await client.send(new BatchWriteItemCommand({ RequestItems }));
  }
}

function countReads(client: DynamoDBClient): { itemsRead: number } {
  const counter = { itemsRead: 0 };
  client.middlewareStack.add(
    (next, { commandName }) =>
      async (request) => {
        const result = await next(request);
        const output: unknown = result.output;
        if (commandName === "GetItemCommand") counter.itemsRead++;
        else if (isRecord(output)) counter.itemsRead += Number(output.ScannedCount ?? 0);
        return result;
      },
    { step: "initialize" },
  );
  return counter;
}

/** One whole tick, with the production store on dynalite. The engine only notes what it is asked to start. */
async function measureTick(stored: number, due: number): Promise<TickFigures> {
  const { client, table, stop } = await startDynalite();
  try {
    const simulator = createSimulator({ now: () => FIRING_AT });
    const config = parseConfig(simulator.config());
    const cluster = { name: "vke-demo", id: config.clusters["vke-demo"]?.id ?? "" };
    await fill(client, table, [
      ...recordsOf(due, "0 8 * * *", cluster),
      ...recordsOf(stored - due, "1 8 * * *", cluster),
    ]);

    const began = Date.now();
    const starts = new Map<string, number>();
    const engine: Engine = {
      start: async (_workflow, name) => void starts.set(name, starts.get(name) ?? Date.now() - began),
      status: async (_workflow, name) => (starts.has(name) ? "running" : "unknown"),
      currentState: async () => undefined,
    };
    const counter = countReads(client);
    await tick(
      wire({
        config,
        engine,
        clock: new Clock({ ...wallTime, now: () => FIRING_AT + Date.now() - began }),
        random: Math.random,
        newId: randomUUID,
        log: { info: () => {}, warn: console.warn, error: console.error },
        store: new DynamoStore(client, table),
        secrets: new MemorySecrets(simulator.secrets()),
        transport: (request) => simulator.handle(request),
      }),
    );
    const lastStartSeconds = Math.max(0, ...starts.values()) / 1000;
    return { due, started: starts.size, itemsRead: counter.itemsRead, lastStartSeconds };
  } finally {
    await stop();
  }
}

export async function benchSchedules(): Promise<Figure[]> {
  const few = await measureTick(100, 10);
  const many = await measureTick(10_000, 10);
  const burst = await measureTick(500, 500);
  const miscounted = [few, many, burst].reduce((sum, { due, started }) => sum + Math.abs(due - started), 0);
  return [
    { measure: "items read by a tick, 10 due of 100 schedules", value: few.itemsRead },
    { measure: "items read by a tick, 10 due of 10,000", value: many.itemsRead, atMost: few.itemsRead },
    { measure: "until the last of 500 firings has started", value: burst.lastStartSeconds, unit: "s", atMost: 60 },
    { measure: "firings not started exactly once", value: miscounted, atMost: 0 },
  ];
}
