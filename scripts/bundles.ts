import { isBuiltin } from "node:module";
import type { BuildOptions, Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };

/** zod's translations are over half of it. It imports English on its own. */
export const withoutLocales: Plugin = {
  name: "without-locales",
  setup: ({ onLoad }) => onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export {}" })),
};

/** Importing one of Node's modules reads every export, so `node:http` would load all of `fetch`. Requiring does not. */
const requiredBuiltins: Plugin = {
  name: "required-builtins",
  setup({ onResolve, onLoad }) {
    const namespace = "builtin";
    onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === "import-statement" && isBuiltin(path) ? { path, namespace } : undefined,
    );
    onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: `module.exports = require("${path}");` }));
  },
};

const modules: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node20",
  logLevel: "warning",
  format: "esm",
  // The AWS SDK's own ES modules shed the commands that Muster never sends.
  mainFields: ["module", "main"],
  keepNames: true,
  // Bundled CommonJS libraries still require Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  plugins: [withoutLocales],
};

/** A function has no node_modules. What it imports on demand, such as ssh2, is in a chunk that is not parsed till then. */
export const LAMBDA: BuildOptions = {
  ...modules,
  outExtension: { ".js": ".mjs" },
  splitting: true,
  // Names stay as they are, for stack traces. Shortening them and putting them back costs a call for each function.
  keepNames: false,
  minifySyntax: true,
  minifyWhitespace: true,
  // ssh2 tries to load these, and runs in pure JavaScript without them.
  external: ["cpu-features", "*.node"],
  plugins: [withoutLocales, requiredBuiltins],
};

export const LAMBDA_NAMES = ["steps", "api", "tick"];

/** Left out of the bundles, so that a user's `overrides` can replace one that has an advisory. */
const INSTALLED = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

/** Every command loads these, which takes much longer from their many files. */
const SLOW_TO_LOAD = ["zod", "yaml", "commander", "wrap-ansi", "cli-truncate", "log-update"];

/**
 * Apart from the Lambda functions, every bundle and chunk lies directly in dist/. A file directly in cli/, local/ or
 * infra/ therefore finds `../dist/` whether it runs from source or bundled.
 */
export const BUNDLES: BuildOptions[] = [
  {
    ...modules,
    entryPoints: { cli: "cli/main.ts" },
    outdir: "dist",
    splitting: true,
    external: INSTALLED.filter((name) => !SLOW_TO_LOAD.includes(name)),
  },
  ...LAMBDA_NAMES.map((name) => ({
    ...LAMBDA,
    entryPoints: { index: `functions/lambda/${name}.ts` },
    outdir: `dist/lambda/${name}`,
  })),
  { ...modules, entryPoints: { cdk: "infra/index.ts" }, outdir: "dist", external: INSTALLED },
  {
    bundle: true,
    // The client also runs in browsers.
    platform: "neutral",
    target: "es2023",
    entryPoints: { client: "lib/client/index.ts" },
    outdir: "dist",
    external: [...INSTALLED, "node:*"],
  },
];
