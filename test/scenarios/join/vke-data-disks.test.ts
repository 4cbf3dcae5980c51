import { expect, it } from "vitest";
import { addMachine, expectInService, expectUntouched, join, start } from "../../support/scenario.ts";

it("asks for consent before a VKE pool's own disk layout formats a data disk", async () => {
  const harness = start();
  harness.simulator.addPool("vke-demo", { name: "storage", dataDisks: [{}] });
  const id = addMachine(harness, "vke-demo", { dataDisks: [{}] });
  const request = join("vke-demo", [id], { nodePoolId: "storage" });

  const { targets } = await harness.run({ ...request, confirmDataDiskWipe: false });
  expect(targets).toMatchObject([{ outcome: "refused", error: { code: "consent-required" } }]);
  expectUntouched(harness, id);

  await harness.run(request);
  expectInService(harness, id);
  expect(harness.simulator.instance(id).dataDiskWipes).toBe(1);
});
