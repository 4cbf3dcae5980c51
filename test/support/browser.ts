import { join } from "node:path";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.ts";

/** Starts Chromium for a test file. A test fails if its page throws, breaks the policy or asks another origin. */
export function useBrowser(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (url, options) => {
    const page = await browser.newPage(options);
    const faults: string[] = [];
    page.setDefaultTimeout(45_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    page.on("request", (request) => {
      const isOwn = new URL(request.url()).origin === new URL(url).origin;
      if (!isOwn || request.url().includes("muster_")) faults.push(`asked for ${request.url()}`);
    });
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export function button(scope: Page | Locator, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

export function reaches(page: Page, status: string): Promise<void> {
  return page.getByRole("status").getByText(status, { exact: true }).waitFor();
}

/**
 * Once loaded, the page breaks none of axe's rules and does not scroll sideways. With a name, its picture is
 * saved in the folder MUSTER_SCREENSHOTS, if that is set.
 */
export async function expectUsable(page: Page, name?: string): Promise<void> {
  await expect.poll(() => page.getByText("Loading…").count()).toBe(0);
  const folder = process.env.MUSTER_SCREENSHOTS;
  if (folder && name) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`)).toEqual([]);
  expect(await page.evaluate("document.documentElement.scrollWidth - innerWidth")).toBeLessThanOrEqual(0);
}
