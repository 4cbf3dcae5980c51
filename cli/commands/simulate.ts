import { join } from "node:path";
import { parse } from "yaml";
import { messageOf } from "../../lib/core/errors.ts";
import { decodeText } from "../../lib/core/input/document.ts";
import type { World } from "../../simulator/index.ts";
import type { Context } from "../context.ts";
import { UsageError } from "../exit.ts";
import { portOption, speedOption, untilAborted } from "../launch.ts";
import { type Register, readInput } from "../options.ts";
import { styled } from "../output/screen.ts";
import { startSimulation } from "../simulation.ts";

interface Flags {
  dir: string;
  port: number;
  speed?: number;
  world?: string;
}

/** The simulator checks the contents itself. */
async function readWorld(context: Context, path: string): Promise<World> {
  const text = decodeText(await readInput(context, path), path);
  try {
    return parse(text);
  } catch (error) {
    throw new UsageError(`${path} is not YAML or JSON: ${messageOf(error)}`);
  }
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
        const world = worldPath === undefined ? undefined : await readWorld(context, worldPath);
        const { simulator, configPath, stop } = await startSimulation({ folder: dir, port, speed, world });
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
