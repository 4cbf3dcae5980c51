import { EXIT } from "../exit.ts";
import { launchSandbox, speedOption } from "../launch.ts";
import type { Register } from "../options.ts";
import { runTour } from "../tour.ts";

/** A join takes up to five minutes, which this turns into about six seconds. */
const TOUR_SPEED = 50;

export const registerDemo: Register = (program, context) => {
  program
    .command("demo")
    .description("take a short tour on simulated clouds")
    .addOption(speedOption(`(default: ${TOUR_SPEED})`))
    .action(({ speed = TOUR_SPEED }: { speed?: number }) =>
      context.interruptible(async (signal) => {
        const sandbox = await launchSandbox(context, { host: "127.0.0.1", port: 0, speed, logLevel: "error" });
        try {
          const wentAsExpected = await runTour(context.out, sandbox, speed, signal);
          context.exitCode = signal.aborted ? EXIT.unfinished : wentAsExpected ? EXIT.succeeded : EXIT.didNot;
        } finally {
          await sandbox.stop();
        }
      }),
    );
};
