import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { readWorld } from "../../../cli/world-file.ts";
import { runCli } from "./run-cli.ts";

const WORLD = `clusters:
  - id: c-prod
    cloud: vke
    version: 1.30
    pools: [{ name: gpu, cordon: true, labels: { rack: 07, spot: true } }]
machines:
  - { cluster: c-prod, ids: [1001], gpus: 8, gpuDelaySeconds: 2.5, behaviour: init-fails }
timing: { joinSeconds: [30, 60] }
`;

const read = (text: string) => readWorld(Buffer.from(text), "world.yaml").world;

describe("a world file", () => {
  it("keeps text as it was written, and reads numbers and booleans where they are meant", () => {
    expect(read(WORLD)).toMatchObject({
      clusters: [{ version: "1.30", pools: [{ cordon: true, labels: { rack: "07", spot: "true" } }] }],
      machines: [{ ids: ["1001"], gpus: 8, gpuDelaySeconds: 2.5 }],
      timing: { joinSeconds: [30, 60] },
    });
  });

  it.each([
    ["a byte-order mark and CRLF", `\ufeff${WORLD.replaceAll("\n", "\r\n")}`],
    ["lone carriage returns", WORLD.replaceAll("\n", "\r")],
    ["quoted numbers", WORLD.replace("gpus: 8", 'gpus: "8"').replace("[30, 60]", '["30", 60.0]')],
    ["other letter cases", WORLD.replace("joinSeconds", "join_seconds").replace("init-fails", "Init-Fails")],
    ["fields left empty", `${WORLD}keyPairs:\n`],
  ])("reads the same with %s", (_how, text) => {
    expect(read(text)).toEqual(read(WORLD));
  });

  it.each([
    [WORLD.replace("    cloud", "\tcloud"), "line 3: is indented with a tab; use spaces"],
    [`\`\`\`yaml\n${WORLD}\`\`\`\n`, "line 1: is a Markdown fence; remove it"],
    ["", "it is empty"],
    [WORLD.replace("behaviour", "behavior"), 'machines[0].behavior: is not a known field; did you mean "behaviour"?'],
    [WORLD.replace("gpus: 8", "gpus: many"), "machines[0].gpus: must be a number"],
    [WORLD.replace("[30, 60]", "30"), "timing.joinSeconds: write a pair of bounds, such as [30, 60]"],
    [WORLD.replace("[30, 60]", "[60, 30]"), "timing.joinSeconds: write the lower bound first"],
    [WORLD.replace("cluster: c-prod", "cluster: prod"), 'machines[0].cluster: there is no "prod"'],
    [WORLD.replace("cloud: vke", "cloud: vke\n    name: my prod"), "clusters.my prod: must be up to 63 letters"],
  ])("is refused with its name, the place and the fix, and nothing is written (%#)", async (input, fault) => {
    const folder = await mkdtemp(join(tmpdir(), "muster-world-"));
    onTestFinished(() => rm(folder, { recursive: true }));

    const { exitCode, stderr } = await runCli(`simulate --dir ${folder} --port 0 --world -`, { input });

    expect(stderr).toContain("The world on standard input is not valid:");
    expect(stderr).toContain(fault);
    expect([exitCode, await readdir(folder)]).toEqual([2, []]);
  });
});
