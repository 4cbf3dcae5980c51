import { Duration } from "aws-cdk-lib";
import { Errors, Fail, type IChainable, JitterType } from "aws-cdk-lib/aws-stepfunctions";
import { type Kit, task } from "./parts/kit.ts";
import { withRetries } from "./parts/retries.ts";

/** Tells other systems of one change of status. A listener that is down gets some hours to come back. */
export function announce(kit: Kit): IChainable {
  const giveUp = withRetries(task(kit, "dropEvent")).next(
    new Fail(kit.scope, "NotDelivered", { error: "NotDelivered" }),
  );
  return task(kit, "deliverEvent")
    .addRetry({
      errors: [Errors.ALL],
      interval: Duration.seconds(5),
      backoffRate: 3,
      maxDelay: Duration.hours(1),
      maxAttempts: 14,
      jitterStrategy: JitterType.FULL,
    })
    .addCatch(giveUp, { resultPath: "$.error" });
}
