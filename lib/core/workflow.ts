import { z } from "zod";

// The names that the state machines, their handlers and the stack share.

export const WORKFLOWS = [
  "join",
  "remove",
  "configure",
  "move",
  "scale",
  "scaleGroup",
  "apply",
  "destroy",
  "announce",
  "chat",
] as const;
export type WorkflowName = (typeof WORKFLOWS)[number];

export const STEPS = [
  "validateRequest",
  "addToNodePool",
  "checkPhase",
  "applyLabelsAndTaints",
  "compensate",
  "drainNodes",
  "checkRemoval",
  "detachNodes",
  "restoreNodes",
  "configureNodes",
  "checkConfiguration",
  "leaveOldPool",
  "checkMove",
  "joinNewPool",
  "returnToOldPool",
  "joinStandby",
  "checkScale",
  "buyNodes",
  "adoptNodes",
  "removeNodes",
  "settleSize",
  "resizeGroup",
  "checkGroup",
  "checkStack",
  "createResources",
  "updateResources",
  "deleteResources",
  "changeNodes",
  "handleError",
  "finish",
  "deliverEvent",
  "dropEvent",
  "answerCommand",
  "abandonCommand",
  "sendReply",
] as const;
export type StepName = (typeof STEPS)[number];

/** How long one invocation of a step may run. */
export const STEP_TIMEOUT_SECONDS = 120;

/** The only targets that are in flight, by a range of their ids. It holds while the work's turn stands. */
const Focus = z.object({ from: z.string(), to: z.string(), turn: z.int() });
export type Focus = z.infer<typeof Focus>;

/** All that an execution carries from state to state. Everything else is in the store. */
export const ExecutionState = z.object({
  operationId: z.string(),
  epoch: z.int(),
  /** Steps run so far, which bounds the length of the history. */
  steps: z.int().default(0),
  waitSeconds: z.int().default(0),
  /** How many targets each branch of the next Choice has to deal with. */
  counts: z.record(z.string(), z.int()).default({}),
  /** When things that are rationed were last done. Losing these costs only a call. */
  marks: z.record(z.string(), z.number()).default({}),
  focus: Focus.optional(),
  /** Put here by a Catch. */
  error: z.object({ Error: z.string(), Cause: z.string().optional() }).optional(),
  /** Put here by the last step. */
  status: z.string().optional(),
});
export type ExecutionState = z.infer<typeof ExecutionState>;

/** What a Task sends to its handler. `version` is that of the state machine, which an upgrade leaves behind. */
export const StepEvent = z.object({ version: z.string(), state: z.unknown() });
export type StepEvent = z.infer<typeof StepEvent>;
