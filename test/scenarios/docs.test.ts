import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, inject, it } from "vitest";
import { generatedDocs, withGenerated } from "../../scripts/generated-docs.ts";

const read = (path: string) => readFileSync(path, "utf8");
const pages = [".", "docs"].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name)),
);

/** The formatter pads tables. */
const unpadded = (text: string) => text.replaceAll(/ +/g, " ").replaceAll(/\| -+/g, "| -");

function anchorsOf(page: string) {
  return [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

describe("the docs", () => {
  it.each(Object.entries(generatedDocs(inject("definitions"))))(
    "keep %s in step with the code; `npm run docs` mends it",
    (path, part) => {
      expect(unpadded(read(path))).toBe(unpadded(withGenerated(read(path), part)));
    },
  );

  it("link only to files and headings that exist", () => {
    const broken = pages.flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
        .map(([link, file, anchor]) => ({ page, link, anchor, target: file ? join(dirname(page), file) : page }))
        .filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))),
    );
    expect(broken).toEqual([]);
  });

  it("are each listed in the README", () => {
    expect(pages.filter((page) => page !== "README.md" && !read("README.md").includes(`(${page})`))).toEqual([]);
  });
});
