import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MusterClient } from "../../../lib/client/index.ts";
import { button, expectUsable, reaches, useBrowser } from "../../support/browser.ts";
import { type SimulatedSite, startSimulatedSite } from "../../support/processes.ts";

const MARKUP = '<img src="x"><b>bold</b>';
const PHONE = { colorScheme: "dark", viewport: { width: 360, height: 800 } } as const;
const CONSENT = { confirmDiskWipe: true, confirmDataDiskWipe: true };

const open = useBrowser();
let site: SimulatedSite;
let url: string;
let client: MusterClient;

beforeAll(async () => {
  site = await startSimulatedSite(150);
  const tokens = ["laptop", "desk"].map((name) => ({ name, person: "asker", role: "operator" }));
  await site.grant(tokens, [{ clusters: ["cce-demo"] }]);
  ({ url, client } = await site.serve());
});
afterAll(() => site.stop());

async function show(route: string, options = {}, token = site.token) {
  const page = await open(`${url}/#token=${token}`, { viewport: { width: 1280, height: 900 }, ...options });
  await button(page, "Sign out").waitFor();
  await page.goto(`${url}/#/${route}`);
  return page;
}

const dialogOf = (page: Page) => page.getByRole("dialog").last();
const field = (page: Page, label: string) => dialogOf(page).getByLabel(label, { exact: true });
const says = (page: Page, text: string | RegExp) => dialogOf(page).getByText(text).first().waitFor();
const shownOperation = (page: Page) => client.getOperation(page.url().split("/").at(-1));

async function addMachines(cluster: string, count: number, more = {}): Promise<string[]> {
  return (await site.control("instances", { cluster, count, ...more })).ids;
}

function submitJoin(instanceIds: string[], more = {}, by = client) {
  return by.submit({ kind: "join", clusterId: "vke-demo", nodePoolId: "workers", instanceIds, ...CONSENT, ...more });
}

async function choose(page: Page, action: string) {
  if (!(await button(page, `${action}…`).isVisible())) await button(page, "More").click();
  await button(page, `${action}…`).click();
}

/** Ticks every consent, without which the plan cannot be run, and runs it. */
async function agree(page: Page, verb: string) {
  const dialog = dialogOf(page);
  await dialog.getByText("The same as a command").waitFor();
  for (const consent of await dialog.locator(".consent input").all()) {
    expect(await button(dialog, verb).isDisabled()).toBe(true);
    await consent.check();
  }
  await button(dialog, verb).click();
}

async function planAndRun(page: Page, verb: string) {
  await button(page, "Show the plan").click();
  await agree(page, verb);
  await reaches(page, "Succeeded");
}

test("a join's slips are faults at their fields, nothing typed is lost, and the plan says what was understood", async () => {
  const [id] = await addMachines("vke-demo", 1, { name: MARKUP });
  const page = await show("clusters/vke-demo?tab=machines");
  await page.getByRole("checkbox", { name: id }).check();
  await page.route("**/pools*", (route) => route.abort());
  await button(page, "Join…").click();
  await says(page, "The pools could not be loaded");
  await page.unroute("**/pools*");
  await button(dialogOf(page), "Try again").click();
  await field(page, "Pool").selectOption("workers");
  await field(page, "Labels").fill("team=machine learning");
  await field(page, "Taints").fill("gpu=a10: NoExecute");
  await button(page, "Show the plan").click();
  await says(page, "“gpu=a10: NoExecute”: its effect must be");
  expect(await page.locator("[aria-invalid=true]:focus").inputValue()).toBe("team=machine learning");
  await expectUsable(page, "form-faults");

  await page.keyboard.press("Escape");
  await page.keyboard.press("Enter");
  expect(await field(page, "Taints").inputValue()).toBe("gpu=a10: NoExecute");
  await field(page, "Labels").fill("team=ml, tier=batch");
  await field(page, "Taints").fill("gpu=a10:noexecute");
  await button(page, "Show the plan").click();
  await says(page, "This erases the system disk of 1 machine.");
  const plan = await dialogOf(page).innerText();
  expect(plan).toMatch(/workers.*team=ml.*tier=batch.*gpu=a10:NoExecute/s);
  expect(plan).toContain(MARKUP);
  expect(plan).not.toMatch(/confirmDiskWipe|--confirm/);

  await field(page, "Reason (optional)").fill("it's rack 12");
  for (const key of ["Tab", "Space", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect
    .poll(() => field(page, "Command").inputValue())
    .toMatch(/^muster join vke-demo\/workers \S+ --confirm-disk-wipe --label team=ml .* --reason 'it'\\''s rack 12'$/);
  await expectUsable(page, "plan-join");
  await button(dialogOf(page), "Join").press("Enter");
  await reaches(page, "Succeeded");

  const { node, diskWipes } = await site.machine(id);
  expect([diskWipes, (await shownOperation(page)).reason]).toEqual([1, "it's rack 12"]);
  expect(node.metadata.labels).toMatchObject({ team: "ml", tier: "batch" });
  expect(node.spec.taints).toEqual([expect.objectContaining({ key: "gpu", value: "a10", effect: "NoExecute" })]);
});

test("a dialog that is opened again at once stays open, and outlasts a file picker that is dismissed", async () => {
  const page = await show("clusters/vke-demo");
  await button(page, "Upload a fleet file…").click();

  // All in one task of the browser, as keys can come on a busy machine.
  await button(page, "Upload a fleet file…").evaluate(async (opener) => {
    const dialog = document.querySelector("dialog");
    const closed = new Promise((resolve) => dialog.addEventListener("close", resolve));
    dialog.requestClose();
    await Promise.resolve();
    opener.click();
    await closed;
  });
  await field(page, "Upload").dispatchEvent("cancel");

  expect(await dialogOf(page).isVisible()).toBe(true);
  await page.keyboard.press("Escape");
  expect(await page.locator(":focus").innerText()).toBe("Upload a fleet file…");
});

test("a node is labelled, tainted, cordoned, drained, rolled, moved and removed, on a phone in the dark", async () => {
  const [id] = await addMachines("ack-demo", 2, { pool: "workers" });
  const node = async () => (await site.machine(id)).node;
  const page = await show("clusters", PHONE);
  const act = async (action: string) => {
    await page.goto(`${url}/#/clusters/ack-demo/nodes/${id}`);
    await button(page, "More").waitFor();
    await choose(page, action);
  };

  await act("Label");
  await field(page, "Labels").fill("rack=r1");
  await planAndRun(page, "Label");
  await act("Taint");
  await field(page, "Taints").fill("slow:PreferNoSchedule");
  await planAndRun(page, "Taint");
  await act("Cordon");
  await agree(page, "Cordon");
  await reaches(page, "Succeeded");
  expect(await node()).toMatchObject({ metadata: { labels: { rack: "r1" } }, spec: { unschedulable: true } });
  expect((await node()).spec.taints).toContainEqual(expect.objectContaining({ key: "slow" }));

  await site.control("pods", { cluster: "ack-demo", name: "loner", node: (await node()).metadata.name, owner: "none" });
  await act("Drain");
  await button(page, "Show the plan").click();
  await says(page, "Allow it with “Evict pods that have no controller”");
  expect(await button(dialogOf(page), "Drain").isDisabled()).toBe(true);
  await button(page, "Back").click();
  await dialogOf(page).getByText("More options").click();
  await field(page, "Evict pods that have no controller").check();
  await expectUsable(page, "phone-form");
  await button(page, "Show the plan").click();
  await says(page, "Evicts 1 pod: default/loner");
  await agree(page, "Drain");
  await reaches(page, "Succeeded");
  await act("Uncordon");
  await agree(page, "Uncordon");
  await reaches(page, "Succeeded");
  expect((await node()).spec.unschedulable).toBeUndefined();

  const { bootID } = (await node()).status.nodeInfo;
  await act("Roll");
  await field(page, "What to do to each node").selectOption("reboot");
  await planAndRun(page, "Roll");
  expect((await node()).status.nodeInfo.bootID).not.toBe(bootID);

  const { pool } = await site.machine(id);
  await act("Move");
  const other = (await client.listPools("ack-demo")).items.find(({ name }) => name !== "workers");
  await field(page, "To the pool").selectOption(other.name);
  await button(page, "Show the plan").click();
  await says(page, "Takes 1 node out of service at a time");
  await expectUsable(page, "phone-plan");
  await agree(page, "Move");
  await reaches(page, "Succeeded");
  expect([pool, null]).not.toContain((await site.machine(id)).pool);

  await act("Remove");
  await planAndRun(page, "Remove");
  expect(await site.machine(id)).toMatchObject({ exists: true, pool: null });
});

test("pasted hosts join once their keys are accepted, and a plan that has changed is not run", async () => {
  const [host] = await addMachines("kubeadm-demo", 1, { host: { inKnownHosts: false } });
  const page = await show("clusters/kubeadm-demo");
  await button(page, "Join hosts…").click();
  await field(page, "Hosts").fill(`${host}\n`);
  await field(page, "Pool").selectOption("workers");
  await button(page, "Show the plan").click();
  await says(page, /^SHA256:/);
  expect(await button(dialogOf(page), "Join").isDisabled()).toBe(true);
  await expectUsable(page, "plan-host-keys");
  await button(page, "Accept 1 key").click();
  await agree(page, "Join");
  await reaches(page, "Succeeded");
  const { joins, node } = await site.machine(host);
  expect(joins).toBe(1);

  await page.goto(`${url}/#/clusters/kubeadm-demo`);
  await page.getByRole("checkbox", { name: `Select ${node.metadata.name}` }).check();
  await choose(page, "Drain");
  await button(page, "Show the plan").click();
  await says(page, "The same as a command");
  await site.control("pods", { cluster: "kubeadm-demo", name: "late", node: node.metadata.name });
  await agree(page, "Drain");
  await says(page, /changed since that plan was made/);
  await says(page, /Evicts 1 pod: default\/late/);
  expect((await site.machine(host)).node.spec.unschedulable).toBeUndefined();
});

test("an uploaded fleet file is planned and run, and drift is fixed from its row", async () => {
  const [id] = await addMachines("vke-demo", 1);
  const page = await show("clusters/vke-demo");
  await button(page, "Upload a fleet file…").click();
  const upload = (text: string) =>
    field(page, "Upload").setInputFiles({ name: "fleet.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  await upload(`instanceId,pool,label:rack\r\n${id},workers,r 1\r\n`);
  await expect.poll(() => field(page, "Fleet file").inputValue()).toContain(id);
  await button(page, "Show the plan").click();
  await says(page, /(row|line) 2/);
  await expectUsable(page, "form-fleet");
  await upload(`\ufeffinstanceId,pool,label:rack\r\n${id},workers,r1\r\n`);
  await expect.poll(() => field(page, "Fleet file").inputValue()).toContain("r1");
  await button(page, "Show the plan").click();
  await says(page, "rack=r1");
  await expectUsable(page, "plan-fleet");
  await agree(page, "Sync");
  await reaches(page, "Succeeded");
  expect((await site.machine(id)).node.metadata.labels.rack).toBe("r1");

  await site.control("destroy", { id });
  await expect.poll(async () => (await client.listDrift("vke-demo")).items).toMatchObject([{ type: "left" }]);
  await page.goto(`${url}/#/clusters/vke-demo?tab=drift`);
  await button(page.getByRole("row", { name: id }), "Fix…").click();
  await agree(page, "Fix");
  await page.getByRole("heading", { name: "Remove vke-demo" }).waitFor();
  await expect.poll(async () => (await client.listDrift("vke-demo")).items).toEqual([]);
});

test("a pool is scaled, and its roll is paused and resumed", async () => {
  const page = await show("clusters/emr-demo?tab=pools");
  await button(page.getByRole("row", { name: /^task/ }), "Scale…").click();
  await field(page, "Nodes").fill("4");
  await planAndRun(page, "Scale");
  expect((await site.control("state")).nodeGroups).toContainEqual(expect.objectContaining({ size: 4 }));

  await addMachines("vke-demo", 2, { pool: "workers" });
  await page.goto(`${url}/#/clusters/vke-demo?tab=pools`);
  const row = page.getByRole("row", { name: /^workers/ });
  await button(row, "More").click();
  await expectUsable(page, "pool-menu");
  await button(row, "Roll…").click();
  await field(page, "What to do to each node").selectOption("reboot");
  await dialogOf(page).getByText("More options").click();
  await field(page, "Minutes that a node must stay well").fill("10h");
  await button(page, "Show the plan").click();
  await agree(page, "Roll");
  await button(page, "Pause").click();
  await button(page, "Resume").waitFor();
  expect((await shownOperation(page)).paused).toBe(true);
  await button(page, "Resume").click();
  await button(page, "Pause").waitFor();
  await client.cancel((await shownOperation(page)).id);
});

test("a cancel names the disks that it erases, tells of a failure after it was closed, and ends with the operation", async () => {
  const [begun, untouched] = await addMachines("vke-demo", 2, { behaviour: "stuck" });
  const { id } = await submitJoin([begun, untouched], { canary: 1, timeoutMinutes: 1440 });
  const page = await show(`operations/${id}`);
  await expect.poll(async () => (await site.machine(begun)).pool).not.toBeNull();
  await button(page, "Cancel…").click();
  await says(page, "This erases the system disk of 1 machine.");
  expect(await dialogOf(page).getByRole("list", { name: "Plan" }).innerText()).toMatch(
    new RegExp(`Erases the system disk.*${begun}.*Never start on it.*${untouched}`, "s"),
  );
  await expectUsable(page, "plan-cancel");

  const sent = new Promise((resolve) => page.route("**/cancel", resolve));
  await agree(page, "Cancel the operation");
  const call = await sent;
  await button(page, "Close").click();
  await call.abort();
  await page.getByRole("alert").getByText("Cancel this operation: this did not go through").waitFor();
  await button(page, "Dismiss").click();

  await button(page, "Cancel…").click();
  await dialogOf(page).getByRole("checkbox").check();
  for (const machine of [begun, untouched]) await site.control("behaviour", { id: machine, behaviour: "healthy" });
  await says(page, "status is now: Succeeded");
  expect(await button(page, "Cancel the operation").isDisabled()).toBe(true);
});

test("a cleanup says how it went and keeps the focus, and a retry takes fresh consent and is linked", async () => {
  const machine = await site.addMachine("cleanup-fails");
  const { id } = await client.wait((await submitJoin([machine], { kubernetesConfig: { labels: { try: "two" } } })).id);
  const page = await show(`operations/${id}`);
  await button(page, "Cleanup…").click();
  await says(page, `Left over on ${machine}`);
  await says(page, "Check that the machine is running and reachable.");
  // The cleanup may be over in half a second, so the page is told what the service said of it at its start.
  await page.route("**/cleanup", async (route) => {
    const response = await route.fetch();
    await page.route(`**/v1/operations/${id}`, (look) => look.fulfill({ response, status: 200 }));
    await route.fulfill({ response });
  });
  await agree(page, "Clean up");
  await page.getByText("Cleaning up…").waitFor();
  expect(await button(page, "Cancel…").count()).toBe(0);
  await page.unrouteAll({ behavior: "wait" });
  await page.getByText("The cleanup did not get through").waitFor();
  expect(await page.locator("h1:focus").count()).toBe(1);
  expect(await page.getByText(`muster cleanup ${id}`).count()).toBe(0);
  await expectUsable(page, "cleanup-failed");

  await site.control("behaviour", { id: machine, behaviour: "healthy" });
  await button(page, "Cleanup…").click();
  await agree(page, "Clean up");
  await reaches(page, "Failed");
  await button(page, "Retry…").click();
  await says(page, "Erase these system disks");
  await says(page, "try=two");
  await agree(page, "Retry");
  await reaches(page, "Succeeded");
  const retry = await shownOperation(page);
  expect([retry.retryOf, (await client.getOperation(id)).retriedBy]).toEqual([id, retry.id]);
  await page.getByRole("link", { name: id }).click();
  await page.getByRole("link", { name: retry.id }).waitFor();
  expect(await button(page, "Retry…").getAttribute("class")).not.toBe("primary");
});

test("another token of the requester is not offered Approve", async () => {
  const asker = new MusterClient({ url, token: "muster_demo_laptop" });
  const { id } = await submitJoin(await addMachines("cce-demo", 1), { clusterId: "cce-demo" }, asker);
  const page = await show(`operations/${id}`, {}, "muster_demo_desk");
  await reaches(page, "Awaiting approval");
  expect(await page.getByRole("button", { name: "…" }).allInnerTexts()).toEqual(["Cancel…"]);
});

test("a schedule is created, charted from the pool's real size, changed and paused", async () => {
  const { size } = (await client.listPools("ack-demo")).items.find(({ name }) => name === "workers");
  const page = await show("schedules");
  await button(page, "New schedule…").click();
  await field(page, "Name").fill("yearly");
  await field(page, "Cluster").selectOption("ack-demo");
  await field(page, "Pool").selectOption("workers");
  await field(page, "Cron of rule 1").fill("0 25 1 7 *");
  await field(page, "Size of rule 1").fill("50");
  await button(page, "Show the plan").click();
  await says(page, /^“0 25 1 7 \* → 50”: /);
  await expectUsable(page, "form-schedule");
  await field(page, "Cron of rule 1").fill("0 8 1 7 *");
  await button(page, "Show the plan").click();
  await dialogOf(page).getByRole("img").waitFor();
  await expectUsable(page, "plan-schedule");
  await agree(page, "Save");
  await page.getByRole("heading", { name: "yearly", level: 1 }).waitFor();
  await page.getByRole("img", { name: new RegExp(`^The coming week: ${size} nodes? now`) }).waitFor();

  const { definition } = await client.schedules.get("yearly");
  await client.schedules.save(
    "yearly",
    { ...definition, rules: [{ cron: "0 8 1 7 *", size: size + 1 }] },
    { now: true },
  );
  await page.getByRole("img", { name: new RegExp(`^The coming week: ${size + 1} nodes? now`) }).waitFor();

  const [standby] = await addMachines("ack-demo", 1);
  await button(page, "Change…").click();
  await dialogOf(page).getByText("More options").click();
  await field(page, "Standby machines").fill(standby);
  await button(page, "Show the plan").click();
  await says(page, "Let every firing erase the system disks");
  await agree(page, "Save");
  await page.getByRole("dialog").first().waitFor({ state: "detached" });
  await button(page, "Pause").click();
  await reaches(page, "Paused");
  await page.getByText(standby).waitFor();
  expect((await client.schedules.get("yearly")).definition).toMatchObject({
    rules: [{ cron: "0 8 1 7 *", size: size + 1 }],
    standby: [standby],
    confirmDiskWipe: true,
  });
});

test("a schedule's proposal is shown, rejected with a reason, and approved by a second person", async () => {
  const rules = [
    { cron: "0 8 * * 1-5", size: 3 },
    { cron: "0 20 * * *", size: 1 },
  ];
  const asker = new MusterClient({ url, token: "muster_demo_laptop" });
  const propose = () =>
    asker.schedules.save("days", { clusterId: "cce-demo", nodePoolId: "workers", timezone: "UTC", rules });
  await propose();
  const desk = new MusterClient({ url, token: "muster_demo_desk" });
  expect((await desk.schedules.get("days")).proposal.refusal.code).toBe("own-request");
  const page = await show("schedules/days");
  await button(page, "Reject…").click();
  await field(page, "Reason (optional)").fill(MARKUP);
  await agree(page, "Reject");
  await page.getByText(`Rejected by admin: ${MARKUP}`).waitFor();

  await propose();
  await page.reload();
  await button(page, "Approve…").waitFor();
  await expectUsable(page, "schedule-proposal");
  await button(page, "Approve…").click();
  await agree(page, "Approve");
  await reaches(page, "Active");
  expect((await client.schedules.get("days")).approvedBy).toBe("admin");
  await button(page, "Delete…").click();
  await agree(page, "Delete");
  await button(page, "New schedule…").waitFor();
  await expect(client.schedules.get("days")).rejects.toMatchObject({ status: 404 });
});

test("a wrong link leaves a working sign-in alone, and a token of spaces is told what a token is", async () => {
  const page = await show("schedules");
  for (const token of ["muster_demo_wrong", "muster_real"]) {
    await page.goto(`${url}/#token=${token}`);
    await page.getByRole("alert").getByText("you are signed in as before").waitFor();
    await button(page, "Dismiss").click();
  }
  await button(page, "Sign out").click();
  await page.getByLabel("Token").fill("   ");
  await button(page, "Sign in").click();
  await page.getByRole("alert").getByText("A token is one word").waitFor();
});
