import { setImmediate as nextTurn } from "node:timers/promises";
import { Heap } from "heap-js";
import type { TimeSource } from "../../lib/core/clock.ts";

interface Timer {
  at: number;
  order: number;
  callback?: () => void;
}

/** A clock that jumps to the next timer whenever nothing else is left to do. */
export class VirtualTime implements TimeSource {
  private readonly timers = new Heap<Timer>((a, b) => a.at - b.at || a.order - b.order);
  private timersSet = 0;
  private realWork = 0;

  constructor(private moment: number) {}

  now = () => this.moment;

  after(milliseconds: number, callback: () => void) {
    const timer: Timer = { at: this.moment + Math.ceil(milliseconds), order: this.timersSet++, callback };
    this.timers.push(timer);
    return () => {
      timer.callback = undefined;
    };
  }

  sleep(milliseconds: number) {
    return new Promise<void>((resolve) => this.after(milliseconds, resolve));
  }

  /** Time stands still until this is done. For work that crosses a real socket. */
  async holdFor<T>(work: Promise<T>) {
    this.realWork++;
    try {
      return await work;
    } finally {
      this.realWork--;
    }
  }

  /** Runs until `isDone`, which is asked after each timer, or for `seconds`. Returns whether it is done. */
  async run(seconds: number, isDone: () => boolean | Promise<boolean> = () => false) {
    const end = this.moment + seconds * 1000;
    for (;;) {
      do await nextTurn();
      while (this.realWork > 0);
      if (await isDone()) return true;
      const timer = this.timers.peek();
      if (!timer || timer.at > end) break;
      this.timers.pop();
      this.moment = timer.at;
      timer.callback?.();
    }
    this.moment = end;
    return false;
  }
}
