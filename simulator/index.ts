import { Simulator, type SimulatorOptions } from "./simulator.ts";

export type { Delivery, Message as ChatMessage } from "./chat/platform.ts";
export type { Fault } from "./faults.ts";
export { LostReply, type Reply, type SimulatorRequest } from "./http.ts";
export { InvalidInput } from "./input.ts";
export type { KubernetesControls } from "./kubernetes/controls.ts";
export type { KubernetesNode, Pod } from "./kubernetes/objects.ts";
export type { Behaviour, MachineInput, PoolInput, World } from "./model/specs.ts";
export { type Listening, type ListenOptions, listen } from "./server.ts";
export type { InstanceState, State } from "./state.ts";
export type { Simulator, SimulatorOptions };

export function createSimulator(options: SimulatorOptions): Simulator {
  return new Simulator(options);
}
