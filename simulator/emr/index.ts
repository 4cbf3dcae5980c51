import type { Service } from "../plugin.ts";
import { gateway } from "../vke/gateway.ts";
import { readClaim } from "../vke/signature.ts";
import { listActions } from "./lists.ts";
import { writeActions } from "./writes.ts";

/** It shares VKE's account and front door. Both have a ListNodes, so its calls are counted as `emr:ListNodes`. */
export const emr: Service = {
  name: "emr",
  start(context) {
    const actions = { ...listActions(context.model), ...writeActions(context.model) };
    const wire = gateway(context, { emr: { version: "2023-08-15", method: "POST", actions } });
    return {
      ...wire,
      accepts: (request) => readClaim(request)?.service === "emr",
      action: (request) => `emr:${wire.action(request)}`,
    };
  },
};
