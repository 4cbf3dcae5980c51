// What the bundle offers.
export { runSeed } from "./seeded-run.ts";
export { sweeps } from "./sweep.ts";
