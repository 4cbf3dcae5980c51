import { z } from "zod";

export const ExecutionView = z
  .object({
    workflow: z.string(),
    name: z.string().describe("The latest execution's name, as the Step Functions console lists it."),
    state: z.string().optional().describe("The state that it is in, while the operation runs."),
  })
  .meta({ id: "Execution" });
export type ExecutionView = z.infer<typeof ExecutionView>;
