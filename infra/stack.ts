import { Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { Muster, type MusterProps } from "./muster.ts";

export interface MusterStackProps extends StackProps, MusterProps {}

/** A stack that holds Muster and nothing else. */
export class MusterStack extends Stack {
  readonly muster: Muster;

  constructor(scope: Construct, id: string, props: MusterStackProps = {}) {
    super(scope, id, { description: "Muster: joins existing machines to managed Kubernetes node pools", ...props });
    this.muster = new Muster(this, "Muster", props);
  }
}
