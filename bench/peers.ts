import { mean } from "./figures.ts";

// Replays of the peers' waiting policies, as read from their source. No peer's code runs here.

interface Peer {
  name: string;
  scope: "node" | "batch";
  /** Seconds from the join call to each poll. */
  polls(): Iterable<number>;
  /** Calls beside the polls of the wait itself. */
  otherCalls: number;
  /** Seconds between the poll that sees the node ready and the return. */
  tail?: number;
}

function* spaced(first: number, gapBefore: (poll: number) => number): Iterable<number> {
  for (let at = first, poll = 2; ; at += gapBefore(poll++)) yield at;
}

/** Terraform's back-off: a delay, a minimum gap, then gaps that double up to 10 s. */
function backOff(delay: number, minimum: number): Iterable<number> {
  return spaced(delay, (poll) => Math.min(10, minimum * 2 ** (poll - 2)));
}

export const PEERS: Peer[] = [
  { name: "volcengine_vke_node", scope: "node", polls: () => backOff(1, 1), otherCalls: 2 },
  { name: "bytepluscc_vke_node", scope: "node", polls: () => spaced(1, (poll) => Math.min(poll, 10)), otherCalls: 2 },
  { name: "alicloud_cs_kubernetes_node_pool", scope: "batch", polls: () => backOff(5, 3), otherCalls: 1 },
  { name: "huaweicloud_cce_node_attach", scope: "node", polls: () => spaced(120, () => 20), otherCalls: 7, tail: 20 },
  { name: "huaweicloud_cce_node_pool_nodes_add", scope: "batch", polls: () => spaced(120, () => 20), otherCalls: 2 },
];

function waitFor({ polls, otherCalls, tail = 0 }: Peer, readyAt: number): { calls: number; returnsAt: number } {
  let calls = otherCalls;
  for (const at of polls()) {
    calls++;
    if (at >= readyAt) return { calls, returnsAt: at + tail };
  }
  throw new Error("A policy polls for ever");
}

/** The mean lag until the peer knows that a node is Running, and its calls. Its calls are given no latency. */
export function replay(peer: Peer, joinSeconds: number[]): { lag: number; calls: number } {
  const waits = (peer.scope === "node" ? joinSeconds : [Math.max(...joinSeconds)]).map((readyAt) =>
    waitFor(peer, readyAt),
  );
  return {
    lag: mean(waits.map(({ returnsAt }) => returnsAt)) - mean(joinSeconds),
    calls: waits.reduce((sum, { calls }) => sum + calls, 0),
  };
}
