/** The error with which this attempt at a step fails, if any. Attempts count from 1. */
export type Fault = (step: string, attempt: number) => Error | undefined;

/** What tells one execution from another in a step's input. */
interface State {
  operationId?: string;
  epoch?: number;
  sequence?: number;
  exchangeId?: string;
}

/** Makes invocations fail before they start, in the same way on either engine. */
export class StepFaults {
  private readonly aims: { isVictim(state: State): Promise<boolean>; fault: Fault; attempts: string[] }[] = [];

  /** Steps wait for `isVictim`, so a fault can be aimed at an execution before its name is known. */
  aim(fault: Fault | undefined, isVictim: (state: State) => Promise<boolean>) {
    if (fault) this.aims.push({ isVictim, fault, attempts: [] });
  }

  readonly beforeStep = async (step: string, { state }: { state: State }) => {
    for (const { isVictim, fault, attempts } of this.aims) {
      if (!(await isVictim(state))) continue;
      attempts.push(step);
      const error = fault(step, attempts.filter((each) => each === step).length);
      if (error) throw error;
    }
  };
}
