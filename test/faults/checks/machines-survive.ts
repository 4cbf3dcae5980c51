import type { Trial } from "../trial.ts";

export function* machinesSurvive({ handedOver, vanished, witness }: Trial) {
  for (const id of handedOver) if (!witness.see(id).exists && !vanished.has(id)) yield `${id} was destroyed`;
}
