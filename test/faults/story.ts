import { START } from "../support/harness.ts";

/** What happened in a run, in order, and the kind of each fault that struck. */
export class Story {
  readonly lines: string[] = [];
  readonly faults: string[] = [];

  constructor(private readonly now: () => number) {}

  tell(line: string) {
    this.lines.push(`${new Date(this.now() - START).toISOString().slice(11, 23)}  ${line}`);
  }

  fault(name: string, detail: string) {
    this.faults.push(name);
    this.tell(`  ! ${name}: ${detail}`);
  }
}
