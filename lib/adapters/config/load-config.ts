import { readFileSync, statSync } from "node:fs";
import { type Config, parseConfig } from "../../core/config/config.ts";
import { InvalidInput, messageOf } from "../../core/errors.ts";
import { MAX_DOCUMENT_BYTES, readDocument } from "../../core/input/document.ts";

function readBytes(path: string): Uint8Array {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file) throw new Error("there is no such file; `muster init` writes one");
  if (!file.isFile()) throw new Error("it is not a file");
  if (file.size > MAX_DOCUMENT_BYTES) throw new Error("it is larger than 1 MiB");
  return readFileSync(path);
}

/** Reads and checks a config file. It is synchronous because a CDK construct cannot wait. */
export function loadConfig(path: string): Config {
  const subject = `The config ${path}`;
  let bytes: Uint8Array;
  try {
    bytes = readBytes(path);
  } catch (error) {
    throw new InvalidInput(subject, [{ path: "", message: messageOf(error) }]);
  }
  return parseConfig(readDocument(bytes, subject), subject);
}
