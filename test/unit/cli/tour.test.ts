import { expect, it } from "vitest";
import { findings } from "../../../cli/tour.ts";
import { createSimulator } from "../../../simulator/index.ts";
import { operation, target } from "./fixtures.ts";

it("the demo believes the simulator, and not Muster's own report", () => {
  const simulator = createSimulator({ now: () => 0 });
  const [good = "", bad = ""] = simulator.addInstances({ cluster: "vke-demo", count: 2 });
  simulator.destroyInstance(bad);
  const report = operation({
    targets: [target(good, { outcome: "succeeded" }), target(bad, { outcome: "rolled-back" })],
  });

  const untrue = findings([simulator.instance(good)], simulator.instance(bad), report).filter(([, holds]) => !holds);

  expect(untrue.map(([claim]) => claim).join("\n")).toMatch(/in the pool.*\n.*still exists\n.*wiped/);
});
