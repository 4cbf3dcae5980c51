import type { TargetRecord } from "../../core/records/target.ts";
import type { JoinRequest, JoinSettings } from "../../core/requests/join.ts";
import type { MoveRequest } from "../../core/requests/move.ts";
import type { RemoveRequest } from "../../core/requests/remove.ts";
import type { Consent } from "../../core/requests/shared.ts";
import { hasConsent } from "../review.ts";

// A move is a removal and a join, and another join for a machine that has to go back.

function consentsOf(request: MoveRequest): Record<Consent, boolean> {
  return {
    confirmDiskWipe: hasConsent(request, "confirmDiskWipe"),
    confirmDataDiskWipe: hasConsent(request, "confirmDataDiskWipe"),
  };
}

export function removalRequest(request: MoveRequest, nodes: string[]): RemoveRequest {
  return { kind: "remove", clusterId: request.clusterId, nodes, drain: request.drain, ...consentsOf(request) };
}

/** The move has its own canary, which goes the whole way before any other machine is drained. */
export function arrivalRequest(request: MoveRequest, instanceIds: string[]): JoinRequest {
  const { clusterId = request.clusterId, ...settings } = request.to;
  return { ...settings, kind: "join", clusterId, instanceIds, canary: 0, ...consentsOf(request) };
}

export function returnSettings(request: MoveRequest): JoinSettings {
  const { timeoutMinutes, keepInstanceName } = request.to;
  const kubernetesConfig = { labels: [], taints: [] };
  return {
    timeoutMinutes: Math.max(timeoutMinutes, 30),
    keepInstanceName,
    kubernetesConfig,
    canary: 0,
    onFailure: "rollback",
    ...consentsOf(request),
  };
}

export function returnRequest(
  request: MoveRequest,
  { poolId, settings }: NonNullable<TargetRecord["origin"]>,
  instanceIds: string[],
): JoinRequest {
  return {
    ...returnSettings(request),
    kind: "join",
    clusterId: request.clusterId,
    nodePoolId: poolId,
    instanceIds,
    kubernetesConfig: settings,
  };
}
