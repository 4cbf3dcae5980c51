import { leastRights } from "../lib/adapters/clouds/least-rights.ts";
import { loadConfig } from "../lib/adapters/config/load-config.ts";
import type { RightsView } from "../lib/core/views/diagnostics.ts";

/** What a service with this config would need, without starting one. */
export function rightsForConfig(path: string): RightsView {
  return leastRights(loadConfig(path));
}
