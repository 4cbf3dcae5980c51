import type { Member, MemberStatus } from "../model/types.ts";
import type { Job } from "./tasks.ts";

export const FAILURE_MESSAGES: Record<NonNullable<MemberStatus["failure"]>, string> = {
  "init-failed": "The node's initialization script exited with an error.",
  "not-ready": "The node did not become Ready.",
  "cleanup-failed": "The node could not be removed from its scaling group.",
};

export function joinJob(member: Member, onFailure?: () => void): Job {
  return {
    instanceId: member.machine.id,
    look() {
      const { phase, failure } = member.status;
      if (member.machine.member !== member) return { failure: "The instance is gone." };
      if (!failure) return phase === "running" ? "done" : "pending";
      onFailure?.();
      return { failure: FAILURE_MESSAGES[failure] };
    },
  };
}

export function leaveJob(member: Member): Job {
  return {
    instanceId: member.machine.id,
    look() {
      const { failure } = member.status;
      if (member.machine.member !== member) return "done";
      return failure ? { failure: FAILURE_MESSAGES[failure] } : "pending";
    },
  };
}

export function failedJob(failure: string, instanceId?: string): Job {
  return { instanceId, look: () => ({ failure }) };
}
