import type { Command } from "commander";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { configOption } from "./options.ts";

export function addPromoteCommands(program: Command): void {
  program
    .command("promote")
    .description("replace the golden with a new one, show what changes, and keep the old one")
    .argument("<new>", "a run from `goldens capture --out NEW`")
    .argument("[golden]", "a folder, s3:// or hf:// (default: the config's golden, or .goldens/golden)")
    .option("--dry-run", "check the run and show what would change")
    .option("--public", "let anyone read the upload")
    .option(...configOption)
    .action(async (run: string, golden: string | undefined, options) => {
      const [{ promote }, { renderPromotion }] = await Promise.all([
        import("../../api/promote.ts"),
        import("../../report/terminal/promote.ts"),
      ]);
      const done = await runJob((job) => promote({ ...options, ...job, run, golden }));
      await writeReports(() => renderPromotion(done));
    });
}
