import { createHash } from "node:crypto";

/** Each draw depends on the seed and its own subject alone, so one more call by a client changes no other draw. */
export class Random {
  readonly #seed: number;
  readonly #counters = new Map<string, number>();

  constructor(seed: number) {
    this.#seed = seed;
  }

  /** From 0 up to, but not including, 1. */
  fraction(subject: string): number {
    return Number.parseInt(this.#digest(subject).slice(0, 12), 16) / 2 ** 48;
  }

  between([low, high]: readonly [number, number], subject: string): number {
    return low + (high - low) * this.fraction(subject);
  }

  /** The next 64 hexadecimal digits of a series. */
  hex(series: string): string {
    const count = (this.#counters.get(series) ?? 0) + 1;
    this.#counters.set(series, count);
    return this.#digest(`${series}/${count}`);
  }

  uuid(series: string): string {
    return this.hex(series).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
  }

  #digest(subject: string): string {
    return createHash("sha256").update(`${this.#seed}/${subject}`).digest("hex");
  }
}
