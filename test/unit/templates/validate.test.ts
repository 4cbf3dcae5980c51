import { describe, expect, it } from "vitest";
import { runCli } from "../cli/run-cli.ts";
import { cluster, example } from "./read.ts";

const template = JSON.stringify({
  ...cluster({}),
  Parameters: { Name: { Type: "String", Description: "The VPC's name." } },
  Resources: {
    Net: { Type: "ALIYUN::ECS::VPC", Properties: { VpcName: { Ref: "Name" }, Description: { Ref: "Logs" } } },
    Logs: { Type: "ALIYUN::SLS::Project" },
    Alarm: { Type: "ALIYUN::CMS::Alarm" },
  },
});

describe("muster validate, given a template", () => {
  it("lists what is still needed, and succeeds", async () => {
    const { exitCode, stdout } = await runCli("validate -f -", { input: template, env: {} });

    expect(stdout).toContain("is a valid ROS template (3 resources)");
    expect(stdout).toMatch(/--param Name=… .*The VPC's name\.\n.*--existing Logs=… .*\n.*or --skip Alarm/);
    expect(exitCode).toBe(0);
  });

  it("takes --param, --existing and --skip", async () => {
    const line = "validate --json -f - --param Name=a=b --existing Logs=logs-1 --skip Alarm";

    const { stdout } = await runCli(line, { input: template });

    expect(JSON.parse(stdout).graph.resources.at(-1).spec).toMatchObject({ vpcName: "a=b", description: "logs-1" });
  });

  it("prints no password", async () => {
    const input = JSON.stringify(cluster({ WorkerInstanceTypes: ["a"], LoginPassword: "Example-Only-42!" }));

    const { stdout } = await runCli("validate --json -f -", { input });

    expect(stdout).toContain("sha256:");
    expect(stdout).not.toContain("Example-Only");
  });

  it.each([
    ["validate -f -", example("emr-nodegroup.pulumi.yaml").replace("3\n", "0\n"), "line 14, column 18"],
    ["validate -f -", `\`\`\`yaml\n${example("vke-node.pulumi.yaml")}\`\`\``, "line 1: is a Markdown fence"],
    ["validate -f - --param Name", template, "must be written as NAME=VALUE"],
    ["validate -f - --skip a", example("vke-node.snake.json"), "are for templates"],
  ])("refuses bad input to %s", async (line, input, message) => {
    const { exitCode, stderr } = await runCli(line, { input });

    expect(stderr).toContain(message);
    expect(exitCode).toBe(2);
  });
});
