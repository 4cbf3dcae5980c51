// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the templates have placeholders of their own.
import { describe, expect, it } from "vitest";
import { cluster, example, read, refusal, workers } from "./read.ts";

const PASSWORD = "Hunter-2-Hunter";
const login = (LoginPassword: unknown) => ({ WorkerInstanceTypes: ["ecs.g7.xlarge"], LoginPassword });
const hidden = { Parameters: { P: { Type: "String", NoEcho: "True", Default: PASSWORD } } };

describe("a secret", () => {
  it.each([
    ["a literal password", cluster(login(PASSWORD))],
    ["a NoEcho value in a tag", cluster({ Tags: [{ Key: "k", Value: { Ref: "P" } }] }, hidden)],
    [
      "a part of a NoEcho value",
      cluster({ Name: { "Fn::Select": [0, { "Fn::Split": ["-", { Ref: "P" }] }] } }, hidden),
    ],
    [
      "a NoEcho value in an add-on's config",
      cluster({ Addons: [{ Name: "a", Config: { key: { Ref: "P" } } }] }, hidden),
    ],
    [
      "a NoEcho value beside an output",
      cluster({}, { ...hidden, Outputs: { O: { Value: { "Fn::Sub": "${P}@${Shop}" } } } }),
    ],
    [
      "a script around an output",
      cluster({ ...workers, UserData: { "Fn::Sub": `login ${PASSWORD} \${ALIYUN::Region}` } }),
    ],
    [
      "a password that nothing marks, encoded in an output",
      cluster(login({ Ref: "P" }), {
        Parameters: { P: { Type: "String", Default: PASSWORD } },
        Outputs: { O: { Value: { "Fn::Base64Encode": { Ref: "P" } } } },
      }),
    ],
    ["a value of fn::secret", `${example("vke-node.pulumi.yaml")}outputs: {o: {fn::secret: {${PASSWORD}: a}}}`],
  ])("stays out of the graph: %s", (_, template) => {
    const { graph, secrets, specs, outputs } = read(template);
    expect(JSON.stringify(graph)).not.toMatch(/Hunter|SHVudGVy/);
    expect(secrets.join()).toContain("Hunter");
    expect(JSON.stringify([specs, outputs])).toContain("Hunter");
    expect(graph.outputs.every(({ isSecret }) => isSecret)).toBe(true);
  });

  it("stays out of the graph as the text of a script that waits for an id", () => {
    const script = `concat: [${PASSWORD}, " ", {get_reference: cluster}]`;
    const text = example("cce-cluster.aos.yaml").replace(/\|\n +mkdir.*/, `{${script}}`);
    const { graph, specs } = read(text, { parameters: { "vpc-id": "v", "subnet-id": "s", "key-name": "k" } });
    expect(JSON.stringify(graph)).not.toContain("Hunter");
    expect(specs.workers).toMatchObject({ preInstall: `${PASSWORD} cluster-id` });
  });

  it.each([
    "Hunter",
    "*Hunter",
    "!Hunter",
    "@Hunter",
    '"Hunter\\q"',
    "|Hunter",
    "{Hunter",
    "Hunter: a",
    '!Sub "${Hunter}"',
  ])("stays out of the fault that %s causes", (password) => {
    const { message, faults } = refusal(example("ack-cluster.ros.yaml").replace("Example-Only-42!", password));
    expect(message).toMatch(/line 3\d/);
    expect(JSON.stringify([message, faults])).not.toContain("Hunter");
  });

  it("stays out of the faults of its own parameter", () => {
    const P = { Type: "String", NoEcho: true, AllowedValues: [PASSWORD], AllowedPattern: PASSWORD };
    const { message, faults } = refusal(cluster({}, { Parameters: { P } }), { parameters: { P: "Hunter" } });
    expect(faults).toHaveLength(2);
    expect(message).not.toContain("Hunter");
  });
});
