import { z } from "zod";

/** The one call of a node group's scale. It takes a difference, so all of it is recorded before it is sent. */
export const GroupResize = z.object({
  groupId: z.string(),
  by: z.int(),
  token: z.string(),
  /** The ids of the nodes that the group had. */
  before: z.array(z.string()),
  /** Until then, a group that looks untouched proves nothing. */
  settleBy: z.number(),
  /** EMR has answered, or the group has been seen to move. */
  hasArrived: z.boolean(),
});
export type GroupResize = z.infer<typeof GroupResize>;
