import { Heap } from "heap-js";

interface Happening {
  at: number;
  order: number;
  happen: () => void;
}

/** The simulator has no timers: what is due happens, in order and at its own time, when someone next looks. */
export class Agenda {
  readonly #queue = new Heap<Happening>((a, b) => a.at - b.at || a.order - b.order);
  readonly #clock: () => number;
  readonly #speed: number;
  #now: number;
  #scheduled = 0;
  #catchingUp = false;

  constructor(clock: () => number, speed: number) {
    this.#clock = clock;
    this.#speed = speed;
    this.#now = clock();
  }

  /** In milliseconds. Within a happening it is the time for which that was scheduled. */
  get now(): number {
    return this.#now;
  }

  /** How many milliseconds a simulated duration takes at this speed. */
  span(seconds: number): number {
    return (seconds * 1000) / this.#speed;
  }

  after(seconds: number, happen: () => void): void {
    this.#queue.push({ at: this.#now + this.span(Math.max(0, seconds)), order: this.#scheduled++, happen });
  }

  catchUp(): void {
    if (this.#catchingUp) return;
    const target = Math.max(this.#now, this.#clock());
    this.#catchingUp = true;
    try {
      for (let next = this.#queue.peek(); next && next.at <= target; next = this.#queue.peek()) {
        this.#queue.pop();
        this.#now = next.at;
        next.happen();
      }
      this.#now = target;
    } finally {
      this.#catchingUp = false;
    }
  }
}
