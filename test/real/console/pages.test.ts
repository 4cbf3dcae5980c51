import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { MusterClient } from "../../../lib/client/index.ts";
import { secretHash } from "../../../lib/core/hash.ts";
import { button, expectUsable, reaches, useBrowser } from "../../support/browser.ts";
import { type SimulatedSite, startSimulatedSite } from "../../support/processes.ts";

const MARKUP = '<img src="x"><b>bold</b>';
const CONSENT = { confirmDiskWipe: true, confirmDataDiskWipe: true };

const open = useBrowser();
let site: SimulatedSite;
let url: string;
let client: MusterClient;
let colleague: MusterClient;

beforeAll(async () => {
  site = await startSimulatedSite(150);
  const path = join(site.folder, "muster.yaml");
  const config = parse(await readFile(path, "utf8"));
  config.tokens.push({ name: "ci", hash: secretHash("muster_demo_ci"), role: "operator", clusters: "all" });
  config.clusters["cce-demo"].pools = { workers: { repair: {} } };
  await writeFile(path, stringify({ ...config, approvals: [{ clusters: ["ack-demo"], kinds: ["join"] }] }));
  ({ url, client } = await site.serve());
  colleague = new MusterClient({ url, token: "muster_demo_ci" });
});
afterAll(() => site.stop());

async function show(route: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await open(`${url}/#token=${site.token}`, options);
  await button(page, "Sign out").waitFor();
  await page.goto(`${url}/#/${route}`);
  return page;
}

async function addMachines(cluster: string, count: number, more = {}): Promise<string[]> {
  return ((await site.control("instances", { cluster, count, ...more })) as { ids: string[] }).ids;
}

const joinOf = (clusterId: string, instanceIds: string[], more = {}) =>
  ({ kind: "join", clusterId, nodePoolId: "workers", instanceIds, ...CONSENT, ...more }) as const;
const region = (page: Page, name: string) => page.getByRole("region", { name });
const rowsOf = (page: Page, name: string) => region(page, name).locator("tbody tr");
const fact = (page: Page, name: string) => page.locator(`dt:text-is("${name}") + dd`);

test("a join ends in service and leads to its node, whose drift leads back to its history once it has gone", async () => {
  const [id] = await addMachines("vke-demo", 1, { name: MARKUP });
  const kubernetesConfig = { labels: { "node-role.kubernetes.io/gpu": "yes" }, taints: ["gpu=a10:NoSchedule"] };
  const operation = await client.submit(joinOf("vke-demo", [id], { kubernetesConfig, reason: "More GPUs" }));
  const page = await show(`operations/${operation.id}`);
  await page.getByRole("img", { name: /, in service$/ }).waitFor();
  expect(await fact(page, "Labels").innerText()).toBe("node-role.kubernetes.io/gpu=yes");
  expect(await fact(page, "Taints").innerText()).toBe("gpu=a10:NoSchedule");
  const { nodeName } = await client.getNode("vke-demo", id);
  await site.control("pods", { cluster: "vke-demo", name: "trainer", namespace: "ml", node: nodeName });

  await region(page, "Timeline").getByRole("link", { name: MARKUP }).click();

  await rowsOf(page, "Pods")
    .filter({ hasText: /trainer.*ml.*Evicted/ })
    .waitFor();
  await rowsOf(page, "History")
    .filter({ hasText: /Join workers.*More GPUs.*Succeeded.*wiped/ })
    .waitFor();
  await rowsOf(page, "Conditions")
    .filter({ hasText: /^Ready.*True/ })
    .waitFor();
  expect(await region(page, "Labels").getByRole("listitem").allInnerTexts()).toEqual([
    "node-role.kubernetes.io/gpu=yes",
  ]);
  expect(await page.locator("img, b").count()).toBe(0);
  await expectUsable(page, "node");

  await site.control("destroy", { id });
  await expect.poll(async () => (await client.listDrift("vke-demo")).items[0]?.type).toBe("left");
  await page.goto(`${url}/#/clusters/vke-demo?tab=drift`);
  await rowsOf(page, "Drift").filter({ hasText: id }).waitFor();
  await expectUsable(page, "drift");
  await region(page, "Drift").getByRole("link", { name: nodeName }).click();
  await page.getByText("This is not a node of vke-demo now").waitFor();
  await region(page, "History").getByRole("link", { name: "Join workers" }).waitFor();
});

test("the first page says why a repair is held back", async () => {
  const ids = await addMachines("cce-demo", 4, { pool: "workers" });
  for (const id of ids.slice(1)) await site.control("health", { id, ready: false, curedBy: "nothing" });
  const held = async () =>
    (await client.getHealth("cce-demo")).pools.find(({ repair }) => repair)?.repair?.held?.message;
  await expect.poll(held).toBeDefined();

  const page = await show("");

  await rowsOf(page, "Needs a person")
    .filter({ hasText: await held() })
    .getByText("Repair held")
    .first()
    .waitFor();
  await page.getByRole("list", { name: "cce-demo" }).getByText("1 of 4 ready").waitFor();
  await expectUsable(page, "repair-held");
});

test("a roll shows its waves, and the pool's available nodes against the budget", async () => {
  await addMachines("ack-demo", 4, { pool: "workers" });
  const roll = {
    clusterId: "ack-demo",
    nodePoolId: "workers",
    action: "reboot",
    drain: { maxUnavailable: 2 },
  } as const;
  const { id } = await client.submit({ kind: "roll", ...roll });

  const page = await show(`operations/${id}`);

  await reaches(page, "Succeeded");
  await page
    .getByRole("img", { name: "At least 2 of 4 were available. The budget keeps 2." })
    .locator("canvas")
    .waitFor();
  expect(
    await rowsOf(page, "Waves")
      .filter({ hasText: /^Wave \d/ })
      .count(),
  ).toBe((await client.getOperation(id)).waves?.length);
  await expectUsable(page, "roll");
});

test("a machine that a request waits for is marked, the wait is not work, and a rejection starts nothing", async () => {
  const [machine] = await addMachines("ack-demo", 1);
  const { id } = await colleague.submit(joinOf("ack-demo", [machine]));
  const page = await show("clusters/ack-demo?tab=machines");
  await rowsOf(page, "Free machines")
    .filter({ hasText: machine })
    .getByRole("link", { name: "awaits approval" })
    .click();
  await reaches(page, "Awaiting approval");

  await client.reject(id);

  await reaches(page, "Rejected");
  await button(page, "1 not started").waitFor();
  expect([await fact(page, "Waited for a person").count(), await fact(page, "Took").count()]).toEqual([1, 0]);
});

test("among hundreds of nodes, a search, a sort and a selection outlast a refresh, a reload and Back", async () => {
  const ids = await addMachines("vke-demo", 230, { pool: "workers" });
  const [free] = await addMachines("vke-demo", 1);
  for (const id of ids.slice(0, 2)) await site.control("health", { id, ready: false, curedBy: "nothing" });
  const notReady = async () => (await client.getHealth("vke-demo")).pools.some(({ unready }) => unready >= 2);
  await expect.poll(notReady).toBe(true);
  const page = await show("clusters/vke-demo");
  const rows = rowsOf(page, "Nodes");
  const search = page.getByRole("searchbox");

  await search.fill("not ready workers");
  await rows.filter({ hasText: ids[0] }).waitFor();
  await button(page, "2 not ready").press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  await page.getByText("2 selected").waitFor();
  const order = await rows.allInnerTexts();
  await button(page, "Node").press("Enter");
  await expect.poll(() => rows.allInnerTexts()).toEqual(order.toReversed());

  const visitNode = () =>
    rows
      .getByRole("link")
      .first()
      .click()
      .then(() => page.goBack());
  for (const leave of [() => button(page, "Refresh").click(), () => page.reload(), visitNode]) {
    await leave();
    await page.getByText("2 selected").waitFor();
    expect([await search.inputValue(), await rows.allInnerTexts()]).toEqual(["not ready workers", order.toReversed()]);
  }

  await search.fill("workers");
  await button(page, "2 not ready").click();
  await page.getByRole("button", { name: /^\d+ ready$/ }).click();
  await page.getByText("2 of them not shown").waitFor();
  await page.getByRole("checkbox", { name: "Select all" }).check();
  await page.getByText(/^23\d selected/).waitFor();
  expect(await rows.count()).toBe(100);
  await rows.last().scrollIntoViewIfNeeded();
  expect((await page.locator(".selection").boundingBox())?.y).toSatisfy((y) => y >= 0 && y < 50);

  await page.getByRole("link", { name: "Free machines" }).click();
  await rowsOf(page, "Free machines").filter({ hasText: free }).waitFor();
  expect(await page.getByText(/\d{3} .*cannot join/).count()).toBe(0);
});

test("the list of operations goes past 100 rows, keeps its place through Back, and survives a wrong filter", async () => {
  const [model] = (await client.listOperations()).items;
  const all = Array.from({ length: 140 }, (_, index) => ({ ...model, id: `op-${index}` }));
  const page = await show("clusters");
  await page.route("**/v1/operations?*", (route) => {
    const query = new URL(route.request().url()).searchParams;
    const from = Number(query.get("next"));
    const to = from + Number(query.get("limit"));
    const json = query.has("status")
      ? { items: [], next: null }
      : { items: all.slice(from, to), next: to < 140 ? `${to}` : null };
    return route.fulfill({ json });
  });
  await page.goto(`${url}/#/operations?status=borked`);
  await page.getByText("There is no status borked").waitFor();
  expect(await page.getByLabel("Status").evaluate((select) => select.selectedOptions[0]?.text)).toBe("Any status");

  await button(page, "Show older").click();
  const last = rowsOf(page, "Recent").nth(124);
  await last.getByRole("link").click();
  await page.getByText("This could not be loaded").waitFor();
  await page.goBack();

  await expect.poll(async () => (await last.boundingBox())?.y).toBeLessThan(720);
});

test("with large text no badge spills out of its cell, and times age", async () => {
  const { id } = await colleague.submit(joinOf("ack-demo", await addMachines("ack-demo", 1)));
  const page = await show("operations", { viewport: { width: 900, height: 720 } });
  await region(page, "Waiting for a person").waitFor();
  await page.evaluate('document.documentElement.style.fontSize = "200%"');
  const spills = `[...document.querySelectorAll("td .badge")].filter((badge) =>
    badge.getBoundingClientRect().right > badge.closest("td").getBoundingClientRect().right).length`;
  expect(await page.evaluate(spills)).toBe(0);

  await page.clock.install();
  await client.reject(id);
  await page.goto(`${url}/#/operations/${id}`);
  await reaches(page, "Rejected");
  await page.clock.fastForward(3 * 24 * 3_600_000 + 12 * 3_600_000);
  await fact(page, "Asked").getByText("3d ago").waitFor();
});
