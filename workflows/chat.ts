import { Duration } from "aws-cdk-lib";
import { Choice, Condition, Errors, type IChainable, JitterType, Succeed } from "aws-cdk-lib/aws-stepfunctions";
import { type Kit, task, wait } from "./parts/kit.ts";
import { withRetries } from "./parts/retries.ts";

/**
 * Answers one chat command or click, then keeps that one message up to date for as long as its operation runs.
 * The operation has an execution of its own, so nothing that goes wrong here can fail it.
 */
export function chat(kit: Kit): IChainable {
  const send = withRetries(task(kit, "sendReply"));
  send.next(
    new Choice(kit.scope, "MoreToSay")
      .when(Condition.numberGreaterThan("$.waitSeconds", 0), wait(kit, "WaitForNews").next(send), { comment: "yes" })
      .otherwise(new Succeed(kit.scope, "Said")),
  );
  // A person is waiting, so a cloud gets about half a minute to come round.
  return task(kit, "answerCommand")
    .addRetry({
      errors: [Errors.ALL],
      interval: Duration.seconds(2),
      backoffRate: 1.5,
      maxDelay: Duration.seconds(10),
      maxAttempts: 8,
      jitterStrategy: JitterType.FULL,
    })
    .addCatch(withRetries(task(kit, "abandonCommand")).next(send), { resultPath: "$.error" })
    .next(send);
}
