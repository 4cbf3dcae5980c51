import { CfnOutput } from "aws-cdk-lib";
import * as ec2 from "aws-cdk-lib/aws-ec2";
import type * as logs from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import type { MusterProps } from "./muster.ts";

export interface Placement {
  vpc: ec2.IVpc;
  vpcSubnets?: ec2.SubnetSelection;
  securityGroups: ec2.SecurityGroup[];
}

function addEgressVpc(scope: Construct, flowLogs: logs.ILogGroup): ec2.Vpc {
  const address = new ec2.CfnEIP(scope, "Address", { domain: "vpc" });
  new CfnOutput(scope, "EgressAddress", { value: address.attrPublicIp, description: "For clusters' allow lists" });
  return new ec2.Vpc(scope, "Vpc", {
    maxAzs: 2,
    natGateways: 1,
    natGatewayProvider: ec2.NatProvider.gateway({ eipAllocationIds: [address.attrAllocationId] }),
    // The table takes most of the traffic, and this way it is free.
    gatewayEndpoints: { DynamoDB: { service: ec2.GatewayVpcEndpointAwsService.DYNAMODB } },
    flowLogs: { FlowLog: { destination: ec2.FlowLogDestination.toCloudWatchLogs(flowLogs) } },
  });
}

/** Where the functions run, if not on Lambda's own network. */
export function placeInNetwork(
  scope: Construct,
  props: Pick<MusterProps, "fixedEgress" | "vpc" | "vpcSubnets">,
  logGroup: (name: string) => logs.ILogGroup,
): Placement | undefined {
  if (props.fixedEgress && props.vpc) throw new Error("fixedEgress makes a VPC of its own; give either it or vpc");
  if (props.vpcSubnets && !props.vpc) throw new Error("vpcSubnets would be ignored; give vpc too, or leave it out");
  const vpc = props.fixedEgress ? addEgressVpc(scope, logGroup("FlowLogs")) : props.vpc;
  if (!vpc) return undefined;
  const group = new ec2.SecurityGroup(scope, "SecurityGroup", { vpc, description: "Muster handlers, outbound only" });
  return { vpc, vpcSubnets: props.vpcSubnets, securityGroups: [group] };
}
