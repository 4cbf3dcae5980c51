import * as cloudwatch from "aws-cdk-lib/aws-cloudwatch";
import type { Construct } from "constructs";
import type { Muster } from "./muster.ts";

type Sources = Pick<Muster, "httpApi" | "table" | "stateMachines" | "logGroup">;

const FULL_WIDTH = 24;

export function addDashboard(scope: Construct, sources: Sources, alarms: cloudwatch.Alarm[]): void {
  const { httpApi, table, stateMachines, logGroup } = sources;
  const graph = (title: string, left: cloudwatch.IMetric[]): cloudwatch.IWidget =>
    new cloudwatch.GraphWidget({ title, left, width: FULL_WIDTH / 3 });
  const logQuery = (title: string, queryLines: string[]): cloudwatch.IWidget =>
    new cloudwatch.LogQueryWidget({ title, queryLines, logGroupNames: [logGroup.logGroupName], width: FULL_WIDTH });
  const eachWorkflow = (metric: "metricStarted" | "metricFailed"): cloudwatch.IMetric[] =>
    [...stateMachines].map(([label, machine]) => machine[metric]({ label }));

  new cloudwatch.Dashboard(scope, "Dashboard", {
    widgets: [
      [new cloudwatch.AlarmStatusWidget({ title: "Alarms", alarms, width: FULL_WIDTH, height: 2 })],
      [
        graph("Executions started", eachWorkflow("metricStarted")),
        graph("Executions failed", eachWorkflow("metricFailed")),
        graph("Table capacity", [table.metricConsumedReadCapacityUnits(), table.metricConsumedWriteCapacityUnits()]),
      ],
      [
        graph("API requests", [httpApi.metricCount()]),
        graph("API errors", [httpApi.metricClientError(), httpApi.metricServerError()]),
        graph("API latency, p99", [httpApi.metricLatency({ statistic: "p99" })]),
      ],
      [logQuery("Operations ended", ['filter message = "operation ended"', "stats count(*) as operations by status"])],
      [
        logQuery("Warnings and errors", [
          "fields @timestamp, handler, message, @message",
          'filter level in ["WARN", "ERROR"]',
          "sort @timestamp desc",
          "limit 50",
        ]),
      ],
    ],
  });
}
