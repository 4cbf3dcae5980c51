#!/usr/bin/env node
import { fileURLToPath } from "node:url";
import { run } from "./program.ts";

const { env, stdin, stdout, stderr } = process;

for (const stream of [stdout, stderr]) {
  // A reader such as `head` may leave early. The command goes on, so that its exit code stays true.
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

const distribution = fileURLToPath(new URL(".", import.meta.url));
process.exitCode = await run(process.argv.slice(2), { env, stdin, stdout, stderr, signals: process, distribution });
