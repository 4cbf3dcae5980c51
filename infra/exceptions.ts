import { Validations } from "aws-cdk-lib";
import type { Construct } from "constructs";

/** Records why one of cdk-nag's AWS Solutions rules does not apply to a construct and what it holds. */
export function exempt(construct: Construct, rule: string, reason: string): void {
  Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}
