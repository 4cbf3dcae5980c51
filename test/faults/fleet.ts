import { type Parts, wire } from "../../functions/wiring.ts";
import type { Dependencies } from "../../lib/core/ports/dependencies.ts";
import { type Call, relayed } from "./calls.ts";

/** One run of one handler: a step, an API request or a tick. */
export class Invocation {
  isDead = false;
  /** A later execution of its operation had started before it did. */
  isSuperseded = false;
  /** What its caller sees. */
  readonly result: Promise<unknown>;
  resolve: (value: unknown) => void = () => {};
  reject: (error: unknown) => void = () => {};
  onDeath = () => {};

  constructor(
    readonly name: string,
    readonly operationId?: string,
    readonly execution?: string,
  ) {
    this.result = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
  }

  get title() {
    return this.execution ? `${this.name} of ${this.execution}` : this.name;
  }

  /** Its caller is told that it failed, while it runs on. */
  writeOff(errorName: string) {
    this.reject(Object.assign(new Error(`${this.name} gave no answer`), { name: errorName }));
  }

  /** No call of its own returns from now on, so not even its `catch` blocks run. */
  kill() {
    if (this.isDead) return;
    this.isDead = true;
    this.onDeath();
    this.writeOff("Lambda.Unknown");
  }
}

export type Carrier = <T>(invocation: Invocation, call: Call, send: () => Promise<T>) => Promise<T>;

interface Container {
  deps: Dependencies;
  invocation: Invocation;
}

/**
 * Runs handlers as Lambda does: each container has its own caches and serves one invocation at a time. That is how
 * every outside call is traced to the invocation that made it.
 */
export class Fleet {
  private idle = new Map<string, Container[]>();
  private readonly running = new Set<Invocation>();

  constructor(
    private readonly parts: () => Parts,
    private readonly carry: Carrier,
  ) {}

  get isIdle() {
    return [...this.running].every(({ isDead }) => isDead);
  }

  invoke<T>(bundle: "steps" | "api" | "tick", invocation: Invocation, handler: (deps: Dependencies) => Promise<T>) {
    const idle = this.idle.get(bundle) ?? [];
    this.idle.set(bundle, idle);
    const container = idle.pop() ?? this.coldStart(invocation);
    container.invocation = invocation;
    // A call can outlast its invocation. A death there still takes the container, and whatever it is serving by then.
    invocation.onDeath = () => {
      if (idle.includes(container)) idle.splice(idle.indexOf(container), 1);
      container.invocation.kill();
    };
    this.running.add(invocation);
    void handler(container.deps)
      .finally(() => {
        this.running.delete(invocation);
        if (!invocation.isDead) idle.push(container);
      })
      .then(invocation.resolve, invocation.reject);
    // It resolves with nothing but the handler's own result.
    return invocation.result as Promise<T>;
  }

  /** Later invocations start cold. */
  replaceContainers() {
    this.idle = new Map();
  }

  killAll() {
    for (const invocation of this.running) invocation.kill();
    this.replaceContainers();
  }

  private coldStart(invocation: Invocation) {
    const parts = relayed(this.parts(), (call, send) => this.carry(container.invocation, call, send));
    const container: Container = { invocation, deps: wire(parts) };
    return container;
  }
}
