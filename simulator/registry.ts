import { ack } from "./ack/index.ts";
import { cce } from "./cce/index.ts";
import { emr } from "./emr/index.ts";
import type { Cloud, Service } from "./plugin.ts";
import { vke } from "./vke/index.ts";

export const clouds: Cloud[] = [vke, ack, cce];

/** APIs with no account of their own. They are offered each request before the clouds are. */
export const services: Service[] = [emr];
