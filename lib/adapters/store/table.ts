import {
  CreateTableCommand,
  DynamoDBClient,
  type DynamoDBClientConfig,
  type KeySchemaElement,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import { type KeyAttributes, TABLE_INDEXES, TABLE_KEY } from "../../core/table.ts";
import { CLIENT_SETTINGS } from "../aws/client-settings.ts";
import { isAwsError } from "../aws/errors.ts";

/** A client for dynalite. It is given everything, so that the SDK never looks for the user's own AWS account. */
export function localDynamoClient(endpoint: string, settings: DynamoDBClientConfig = {}): DynamoDBClient {
  return new DynamoDBClient({
    ...CLIENT_SETTINGS,
    endpoint,
    region: "local",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    defaultsMode: "standard",
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    ...settings,
  });
}

function keySchema({ partition, sort }: KeyAttributes): KeySchemaElement[] {
  return [
    { AttributeName: partition, KeyType: "HASH" },
    { AttributeName: sort, KeyType: "RANGE" },
  ];
}

/** Makes the table on dynalite, unless it is there, and waits until it can be used. On AWS the stack makes it. */
export async function createTable(client: DynamoDBClient, TableName: string): Promise<void> {
  const attributes = [TABLE_KEY, ...TABLE_INDEXES.map(({ key }) => key)].flatMap((key) => [key.partition, key.sort]);
  const command = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: attributes.map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: keySchema(TABLE_KEY),
    GlobalSecondaryIndexes: TABLE_INDEXES.map(({ name, key }) => ({
      IndexName: name,
      KeySchema: keySchema(key),
      Projection: { ProjectionType: "KEYS_ONLY" },
    })),
  });
  try {
    await client.send(command);
  } catch (error) {
    if (!isAwsError(error, "ResourceInUseException")) throw error;
  }
  await waitUntilTableExists({ client, minDelay: 0.01, maxDelay: 0.2, maxWaitTime: 10 }, { TableName });
}
