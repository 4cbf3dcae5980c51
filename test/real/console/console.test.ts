import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MusterClient, type OperationView } from "../../../lib/client/index.ts";
import { button, expectUsable, reaches, useBrowser } from "../../support/browser.ts";
import { type SimulatedSite, startSimulatedSite } from "../../support/processes.ts";

const MARKUP = '<img src="x"><b>bold</b>';

const open = useBrowser();
let site: SimulatedSite;
let url: string;
let client: MusterClient;

beforeAll(async () => {
  site = await startSimulatedSite(150);
  const tokens = ["viewer", "operator"].map((role) => ({ name: `${role}-1`, role }));
  await site.grant(tokens, [{ clusters: ["cce-demo"], kinds: ["join"] }]);
  ({ url, client } = await site.serve());
});
afterAll(() => site.stop());

async function signedIn(route: string, token = site.token): Promise<Page> {
  const page = await open(`${url}/#token=${token}`);
  await button(page, "Sign out").waitFor();
  await page.goto(`${url}/#/${route}`);
  return page;
}

function submitJoin(instanceIds: string[], clusterId = "vke-demo", by = client): Promise<OperationView> {
  const consents = { confirmDiskWipe: true, confirmDataDiskWipe: true };
  return by.submit({ kind: "join", clusterId, nodePoolId: "workers", instanceIds, ...consents });
}

async function askForApproval(): Promise<OperationView> {
  const operator = new MusterClient({ url, token: "muster_demo_operator-1" });
  return submitJoin([await site.addMachine("healthy", "cce-demo")], "cce-demo", operator);
}

/** Opens an action's dialog, reads it, and goes ahead, which it cannot do before it has consented. */
async function consentTo(page: Page, action: string, says: string | RegExp, verb: string): Promise<void> {
  await button(page, action).click();
  const dialog = page.getByRole("dialog").last();
  await dialog.getByText(says).first().waitFor();
  expect(await button(dialog, verb).isDisabled()).toBe(true);
  await dialog.getByRole("checkbox").check();
  await button(dialog, verb).click();
}

test("a link with a token that is not a demo's signs nobody in, and says to revoke it", async () => {
  const page = await open(`${url}/#token=muster_real`);
  await page
    .getByRole("alert")
    .getByText(/history: revoke it/)
    .waitFor();
  expect([page.url(), await page.evaluate("sessionStorage.length")]).toEqual([`${url}/`, 0]);
});

test("a wrong token is turned down, a right one lasts through a reload, and signing out forgets it", async () => {
  const page = await open(url);
  const signIn = async (token: string) => {
    await page.getByLabel("Token").fill(token);
    await button(page, "Sign in").click();
  };
  await signIn("muster_wrong");
  await page.getByRole("alert").getByText(/token/).waitFor();
  await signIn(` ${site.token} `);
  await page.getByText("Nothing needs a person").waitFor();
  await page.reload();
  await button(page, "Sign out").click();
  await page.reload();
  await page.getByLabel("Token").waitFor();
  expect(await page.evaluate("sessionStorage.length + localStorage.length")).toBe(0);
});

test("a page has taken the focus by the time that it appears, so it takes none from a person later", async () => {
  const page = await signedIn("clusters");
  await page.getByRole("heading", { name: "Clusters" }).waitFor();

  const focused = await page.evaluate(`new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (document.querySelector("h1")?.textContent === "Schedules") resolve(document.activeElement.tagName);
    });
    observer.observe(document.body, { childList: true, subtree: true });
    location.hash = "/schedules";
  })`);

  expect(focused).toBe("H1");

  const asked = new Promise((resolve) => page.route("**/v1/clusters*", resolve, { times: 1 }));
  await page.goto(`${url}/#/clusters/vke-demo`);
  const slowCall = await asked;
  await button(page, "Sign out").focus();
  await slowCall.continue();
  await button(page, "Refresh").waitFor();
  expect(await page.locator(":focus").innerText()).toBe("Sign out");
});

test("what needs attention is on top, with its leftovers, until a cleanup clears them", async () => {
  const machine = await site.addMachine("cleanup-fails");
  const { id } = await client.wait((await submitJoin([machine])).id);
  await askForApproval();
  const page = await signedIn("operations");
  await page.getByRole("region", { name: "Waiting for a person" }).getByRole("link").first().click();
  await page.getByText(`Left over on ${machine}`).waitFor();
  await expectUsable(page);

  await site.control("behaviour", { id: machine, behaviour: "healthy" });
  await consentTo(page, "Cleanup…", `Left over on ${machine}`, "Clean up");
  await reaches(page, "Failed");
  expect((await client.getOperation(id)).targets).toMatchObject([{ outcome: "rolled-back" }]);
});

test("a rejection's reason stays text, and the filters find the operation", async () => {
  const { id } = await askForApproval();
  const page = await signedIn(`operations/${id}`);
  await button(page, "Reject…").click();
  await page.getByLabel("Reason").fill(MARKUP);
  await button(page, "Reject").click();
  await page.getByText(`Rejected by admin: ${MARKUP}`).first().waitFor();
  expect(await page.locator("img, b").count()).toBe(0);

  await page.getByRole("link", { name: "Operations" }).click();
  await page.getByLabel("Status").selectOption("rejected");
  await expect.poll(() => page.locator("tbody tr").allInnerTexts()).toEqual([expect.stringContaining(id)]);
  await page.getByLabel("Cluster", { exact: true }).selectOption("vke-demo");
  await page.getByText("No operation matches").waitFor();
});

test.each([
  ["viewer", []],
  ["operator", ["Cancel…"]],
])("the %s is offered only what they may do with the operator's request", async (role, actions) => {
  const page = await signedIn(`operations/${(await askForApproval()).id}`, `muster_demo_${role}-1`);
  await reaches(page, "Awaiting approval");
  expect(await page.getByRole("button", { name: "…" }).allInnerTexts()).toEqual(actions);
});

test("an outage keeps what was on the page and mends itself, and a revoked token signs out", async () => {
  const page = await signedIn(`operations/${(await askForApproval()).id}`);
  await reaches(page, "Awaiting approval");
  await page.context().setOffline(true);
  await page.getByText("What you see may be out of date").waitFor();
  expect(await page.getByText("Timeline").isVisible()).toBe(true);
  await page.context().setOffline(false);
  await page.getByRole("alert").waitFor({ state: "detached" });

  await page.goto(`${url}/#/operations/op-missing`);
  await page.getByText("This could not be loaded").waitFor();
  await page.route("**/v1/**", (route) => route.continue({ headers: { authorization: "Bearer muster_revoked" } }));
  await button(page, "Try again").click();
  await page.getByText("You were signed out").waitFor();
});

test("of 1,000 nodes, the one that failed comes first and the rest on request", async () => {
  const operation = await askForApproval();
  const timeline = [{ phase: "joining", at: operation.createdAt }];
  const targets = Array.from({ length: 1000 }, (_, index) => ({
    id: `i-${index}`,
    timeline,
    ...(index === 900 ? { outcome: "rolled-back", childId: "op-child" } : { outcome: "pending", phase: "joining" }),
  }));
  const page = await signedIn("clusters");
  await page.route(`**/v1/operations/${operation.id}`, (route) => route.fulfill({ json: { ...operation, targets } }));
  await page.goto(`${url}/#/operations/${operation.id}`);

  const rows = page.getByRole("region", { name: "Timeline" }).locator("li");
  expect(await rows.first().textContent()).toContain("i-900");
  expect(await rows.count()).toBe(100);
  await button(page, "Show all 1,000").click();
  await expect.poll(() => rows.count()).toBe(1000);
  await button(page, "1 rolled back").click();
  await expect.poll(() => rows.count()).toBe(1);
  await page.getByRole("region", { name: "Child operations" }).getByRole("link", { name: "op-child" }).waitFor();
});

test("a schedule's past firing leads to its operation", async () => {
  const rules = [{ cron: "0 8 * * *", size: 1 }];
  const schedule = { clusterId: "ack-demo", nodePoolId: "workers", timezone: "UTC", rules, buy: true };
  await client.schedules.save("mornings", schedule, { now: true });
  const page = await signedIn("schedules/mornings");
  await page.getByRole("region", { name: "Past firings" }).getByRole("link").first().click();
  await page.getByRole("heading", { name: "Scale ack-demo/workers" }).waitFor();
});
