import { z } from "zod";
import type { Model } from "../model/model.ts";
import { invalid } from "./errors.ts";

export const loginSchema = z.object({ sshKey: z.string() });

export function requireKeyPair(model: Model, { sshKey }: z.output<typeof loginSchema>): void {
  if (!model.keyPairs.has(sshKey)) throw invalid(`the key pair ${sshKey} does not exist`);
}
