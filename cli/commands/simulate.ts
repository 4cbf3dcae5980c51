import { join } from "node:path";
import type { Context } from "../context.ts";
import { portOption, speedOption, untilAborted } from "../launch.ts";
import { type Register, readInput } from "../options.ts";
import { styled } from "../output/screen.ts";
import { startSimulation } from "../simulation.ts";
import type { WorldFile } from "../world-file.ts";

interface Flags {
  dir: string;
  port: number;
  speed?: number;
  world?: string;
}

/** The simulator's schemas are loaded only here, so that the other commands start quickly. */
async function loadWorld(context: Context, path: string): Promise<WorldFile> {
  const { readWorld } = await import("../world-file.ts");
  return readWorld(await readInput(context, path), path);
}

export const registerSimulate: Register = (program, context) => {
  program
    .command("simulate")
    .description("run the simulated clouds alone")
    .requiredOption("--dir <DIR>", "where to write a muster.yaml and a .env that point at them")
    .addOption(portOption(4600))
    .addOption(speedOption("(give muster serve the same)"))
    .option("--world <FILE>", "further clusters, pools and machines to start with")
    .action(({ dir, port, speed = 1, world: worldPath }: Flags) =>
      context.interruptible(async (signal) => {
        const worldFile = worldPath === undefined ? undefined : await loadWorld(context, worldPath);
        const { simulator, configPath, stop } = await startSimulation({ folder: dir, port, speed, worldFile });
        const serve = `muster serve --config ${configPath} --data-dir ${join(dir, "data")}`;
        context.out.print([
          ["The simulator is listening on ", styled("bold", simulator.origin)],
          ["Run Muster against it with: ", styled("command", speed === 1 ? serve : `${serve} --speed ${speed}`)],
          `An admin's MUSTER_TOKEN is in ${join(dir, ".env")}`,
        ]);
        await untilAborted(signal);
        await stop();
      }),
    );
};
