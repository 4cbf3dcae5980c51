import { text } from "node:stream/consumers";
import type { Announcement } from "../../../lib/core/views/events.ts";
import { serveOnLoopback } from "../loopback.ts";
import type { SynthesizedStack } from "./synthesized.ts";

const IN_ACCOUNT = "us-east-1:123456789012";

/** What IAM would be asked about, by the service's signing name. */
const RESOURCES = {
  dynamodb: ({ TableName, IndexName }) =>
    `arn:aws:dynamodb:${IN_ACCOUNT}:table/${TableName}${IndexName ? `/index/${IndexName}` : ""}`,
  states: ({ stateMachineArn, executionArn }) => stateMachineArn ?? executionArn,
  secretsmanager: ({ SecretId, Name }) => `arn:aws:secretsmanager:${IN_ACCOUNT}:secret:${SecretId ?? Name}-a1B2c3`,
  events: ({ Entries: [{ EventBusName: bus }] }) =>
    bus.startsWith("arn:") ? bus : `arn:aws:events:${IN_ACCOUNT}:event-bus/${bus}`,
};

export interface AwsCall {
  functionId: string;
  action: string;
  resource: string;
  isAllowed: boolean;
}

/**
 * The one AWS endpoint that the functions have. Each signs with its own logical id as its access key, so every call
 * can be held against that function's role, and denied as IAM would deny it.
 */
export async function startGate(stack: SynthesizedStack, backends: { dynamodb: string; others: string }) {
  const calls: AwsCall[] = [];
  /** The detail of each event that EventBridge has taken. */
  const published: Announcement[] = [];
  const verdicts = new Map<string, boolean>();
  const server = await serveOnLoopback(async (request, response) => {
    const { authorization = "", "x-amz-target": target, "content-type": type, "x-amz-date": date } = request.headers;
    const [, functionId = "", service = ""] = /Credential=(\w+)\/\d+\/[\w-]+\/(\w+)\//.exec(authorization) ?? [];
    const body = await text(request);
    const action = `${service}:${String(target).replace(/.*\./, "")}`;
    const resource = RESOURCES[service](JSON.parse(body));
    const question = `${functionId} ${action} ${resource}`;
    const isAllowed = verdicts.get(question) ?? stack.allows(functionId, action, resource);
    verdicts.set(question, isAllowed);
    calls.push({ functionId, action, resource, isAllowed });
    if (!isAllowed) return void response.writeHead(400).end(JSON.stringify({ __type: "AccessDeniedException" }));

    const headers = {
      authorization,
      "x-amz-target": String(target),
      "content-type": String(type),
      "x-amz-date": String(date),
    };
    const reply = await fetch(service === "dynamodb" ? backends.dynamodb : backends.others, {
      method: "POST",
      headers,
      body,
    }).catch(() => undefined);
    if (action === "events:PutEvents" && reply?.ok)
      published.push(...JSON.parse(body).Entries.map(({ Detail }) => JSON.parse(Detail)));
    response.writeHead(reply?.status ?? 503).end(await reply?.text());
  });
  return { ...server, calls, published };
}
