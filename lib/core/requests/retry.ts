import type { z } from "zod";
import { fields } from "../input/fields.ts";
import { consents, planDigest } from "./shared.ts";

export const RetryRequest = fields({ ...consents, planDigest });
export type RetryRequest = z.infer<typeof RetryRequest>;
