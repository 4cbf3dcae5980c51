import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { openDiskStore } from "../../../local/disk-store.ts";

const notes = {
  name: "note",
  format: 1,
  schema: z.object({ id: z.string() }),
  key: ({ id }: { id: string }) => ({ partition: id, sort: "-" }),
};

test("acknowledges a write only after syncing a log that holds it", async () => {
  const folder = mkdtempSync(join(tmpdir(), "muster-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const store = await openDiskStore(folder);
  const anyFile = await open(import.meta.filename);
  await anyFile.close();
  let onDisk = "";
  const datasync = vi.spyOn(Object.getPrototypeOf(anyFile), "datasync");
  onTestFinished(() => datasync.mockRestore());
  datasync.mockImplementation(async function (this: FileHandle) {
    const contents = readFileSync(this.fd, "latin1");
    await new Promise((resolve) => setTimeout(resolve, 5));
    onDisk += contents;
  });

  const ids = Array.from({ length: 20 }, (_, index) => `note-${index}-end`);
  const wereOnDisk = await Promise.all(ids.map((id) => store.create(notes, { id }).then(() => onDisk.includes(id))));

  expect(wereOnDisk).toEqual(ids.map(() => true));
});
