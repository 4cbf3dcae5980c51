import { createHash } from "node:crypto";

/** Numbers from 0 up to 1 that depend only on the seed and on how many were drawn before. */
export function seededRandom(seed: number | string) {
  let drawn = 0;
  return () => createHash("md5").update(`${seed}/${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}
