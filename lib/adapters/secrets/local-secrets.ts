import { randomUUID } from "node:crypto";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
// Node 20's own `parseEnv` loses the variable after a line of spaces, and one that is indented with a tab.
import { parse } from "dotenv";
import { AccessDenied, messageOf, Unavailable } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import type { Secrets } from "../../core/ports/secrets.ts";

export interface SecretPlaces {
  environment: Record<string, string | undefined>;
  envFile: string;
  /** A private folder, with a file for each secret. */
  folder: string;
}

async function readIfThere(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    if ("code" in error && error.code === "ENOENT") return undefined;
    throw new AccessDenied(`Cannot read a secret: ${error.message}`);
  }
}

/** For files that people write, which may start with a byte-order mark. */
async function readText(path: string): Promise<string> {
  return new TextDecoder().decode(await readIfThere(path));
}

/** The embedded service's secrets: from the environment, else from `.env`, else from a file of the secret's name. */
export class LocalSecrets implements Secrets {
  readonly #cache = new Map<string, string>();
  readonly #places: SecretPlaces;

  constructor(places: SecretPlaces) {
    this.#places = places;
  }

  async get(name: string): Promise<string> {
    const { envFile, folder } = this.#places;
    const value = this.#cache.get(name) ?? (await this.find(name));
    if (!value) {
      throw new AccessDenied(
        `The secret ${name} is not set, or is empty. Put it in the environment that \`muster serve\` starts with, in ${envFile} or in ${join(folder, name)}`,
      );
    }
    this.#cache.set(name, value);
    return value;
  }

  refresh(name: string): void {
    this.#cache.delete(name);
  }

  async keep(key: string, value: string): Promise<void> {
    // Renamed into place, so that a crash cannot leave half a script to be run.
    const draft = `${this.pathOf(key)}.${randomUUID()}`;
    try {
      await writeFile(draft, value, { mode: 0o600, flush: true });
      await rename(draft, this.pathOf(key));
    } catch (error) {
      await rm(draft, { force: true });
      throw new Unavailable(`Cannot keep a secret in the data folder: ${messageOf(error)}`);
    }
  }

  async recall(key: string): Promise<string | undefined> {
    return (await readIfThere(this.pathOf(key)))?.toString();
  }

  forget(key: string): Promise<void> {
    return rm(this.pathOf(key), { force: true });
  }

  private async find(name: string): Promise<string> {
    const { environment, envFile, folder } = this.#places;
    const from = (variables: SecretPlaces["environment"]): string | undefined =>
      Object.hasOwn(variables, name) ? variables[name] : undefined;
    return (
      from(environment) ||
      from(parse(await readText(envFile))) ||
      (await readText(join(folder, name))).replace(/\r?\n$/, "")
    );
  }

  /** No name in the config holds a dash, so these cannot meet an operator's own files. */
  private pathOf(key: string): string {
    return join(this.#places.folder, `kept-${sha256(key)}`);
  }
}
