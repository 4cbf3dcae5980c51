import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { MusterClient, RequestInput } from "../../../lib/client/index.ts";
import { expectUsable, reaches, useBrowser } from "../../support/browser.ts";
import { type SimulatedSite, startSimulatedSite } from "../../support/processes.ts";

const open = useBrowser();
let site: SimulatedSite;
let url: string;
let client: MusterClient;

beforeAll(async () => {
  site = await startSimulatedSite(150);
  ({ url, client } = await site.serve());
});
afterAll(() => site.stop());

async function show(route: string) {
  const page = await open(`${url}/#token=${site.token}`);
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  await page.goto(`${url}/#/${route}`);
  return page;
}

async function watch(request: RequestInput, heading: string) {
  const page = await show(`operations/${(await client.submit(request)).id}`);
  await page.getByRole("heading", { name: heading }).waitFor();
  await reaches(page, "Succeeded");
  await expectUsable(page);
  return page;
}

test("a move shows both of its halves, and leads to its child", async () => {
  const id = await site.addMachine();
  const common = { clusterId: "vke-demo", confirmDiskWipe: true };
  await client.wait((await client.submit({ kind: "join", instanceIds: [id], ...common })).id);
  const move = { nodes: [id], to: { nodePoolId: "workers" }, drain: { allowLastNode: true } };

  const page = await watch({ kind: "move", ...move, ...common }, "Move vke-demo");

  expect(await page.getByRole("img", { name: /removing for .*joining for/ }).count()).toBe(1);
  await page.getByRole("region", { name: "Child operations" }).getByRole("link").click();
  await page.getByRole("heading", { name: "Join vke-demo/workers" }).waitFor();
});

test("an apply has a bar for each resource", async () => {
  const template = await readFile("examples/templates/cluster.ros.yaml", "utf8");

  const page = await watch({ kind: "apply", stack: "shop", account: "ack", template }, "Apply shop");

  expect(await page.getByRole("img", { name: /creating for/ }).count()).toBe(5);
});

test("an EMR cluster shows the nodes that a scale added, as ready without Kubernetes", async () => {
  await watch({ kind: "scale", clusterId: "emr-demo", nodePoolId: "task", size: 4 }, "Scale emr-demo/task");

  const page = await show("clusters/emr-demo");

  await expect.poll(() => page.getByRole("row", { name: /task-node.* Ready/ }).count()).toBe(4);
  await expectUsable(page);
});

test("an operation of a kind, a source and a phase that the console does not know is shown", async () => {
  const { id } = await client.submit({ kind: "join", clusterId: "vke-demo", instanceIds: ["i-nowhere"] });
  const known = await client.wait(id);
  const targets = known.targets.map((target) => ({
    ...target,
    timeline: [{ phase: "polishing", at: known.createdAt }],
  }));
  const page = await show("operations");
  await page.route(`**/v1/operations/${id}`, (route) =>
    route.fulfill({ json: { ...known, kind: "polish", source: "butler", targets } }),
  );

  await page.goto(`${url}/#/operations/${id}`);

  await page.getByRole("heading", { name: "Polish vke-demo" }).waitFor();
  await page.getByRole("img", { name: /polishing for/ }).waitFor({ state: "attached" });
  await page.getByText("(butler)").waitFor();
});
