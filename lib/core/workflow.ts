import { z } from "zod";
import type { Loop } from "./kind-definition.ts";
import { DEFINITIONS, type DefinitionOf, KINDS, type Kind } from "./requests/request.ts";

// The names that the state machines, their handlers and the stack share.

type WorkflowsOf<K extends Kind> = DefinitionOf<K>["workflows"];
export type LoopOf<K extends Kind> = K extends Kind ? Extract<WorkflowsOf<K>[keyof WorkflowsOf<K>], Loop> : never;
export type OperationWorkflow = { [K in Kind]: keyof WorkflowsOf<K> }[Kind];

/** The state machines that run operations. */
export const LOOPS: Record<OperationWorkflow, LoopOf<Kind>> = Object.assign(
  {},
  ...KINDS.map((kind) => DEFINITIONS[kind].workflows),
);

export const WORKFLOWS = [...(Object.keys(LOOPS) as OperationWorkflow[]), "announce", "chat"] as const;
export type WorkflowName = (typeof WORKFLOWS)[number];

export type KindStep = LoopOf<Kind>["check"] | LoopOf<Kind>["branches"][number]["step"];

/** The steps that the kinds bring. Kinds may use one name, each for a step of its own. */
export const KIND_STEPS: KindStep[] = [
  ...new Set(Object.values(LOOPS).flatMap(({ check, branches }) => [check, ...branches.map(({ step }) => step)])),
];

export const STEPS = [
  ...KIND_STEPS,
  "validateRequest",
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
const Focus = z.object({
  from: z.string(),
  to: z.string(),
  turn: z.int(),
  /** No target after it is pending. */
  isLast: z.boolean().optional(),
});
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
  /** The only targets that the step after a check has to deal with, where they are a few among those in flight. */
  due: z.array(z.string()).optional(),
  /** Put here by a Catch. */
  error: z.object({ Error: z.string(), Cause: z.string().optional() }).optional(),
  /** Put here by the last step. */
  status: z.string().optional(),
});
export type ExecutionState = z.infer<typeof ExecutionState>;

/** What a Task sends to its handler. `version` is that of the state machine, which an upgrade leaves behind. */
export const StepEvent = z.object({ version: z.string(), state: z.unknown() });
export type StepEvent = z.infer<typeof StepEvent>;
