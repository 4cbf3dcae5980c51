import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";

async function syncFile(path: string): Promise<void> {
  try {
    // Windows syncs only a file that is open for writing.
    const file = await open(path, "r+");
    await file.datasync().finally(() => file.close());
  } catch (error) {
    // LevelDB deletes a log once all that it holds is in a synced table.
    if (!(error instanceof Error && "code" in error && error.code === "ENOENT")) throw error;
  }
}

/**
 * dynalite has no option to make LevelDB sync its writes, so this syncs the logs in LevelDB's folder. It resolves once
 * all that was written before the call is on disk. Calls that come during one sync share the next.
 */
export function logSync(folder: string): () => Promise<void> {
  const inTurn = pLimit(1);
  let next: Promise<void> | undefined;
  async function syncLogs(): Promise<void> {
    next = undefined;
    const logs = (await readdir(folder)).filter((name) => name.endsWith(".log"));
    await Promise.all(logs.map((name) => syncFile(join(folder, name))));
  }
  return () => {
    next ??= inTurn(syncLogs);
    return next;
  };
}
