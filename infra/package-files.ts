import { fileURLToPath } from "node:url";

/** The path of a file that ships with the package. infra/ and dist/ both lie directly under its root. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}
