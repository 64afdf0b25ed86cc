import type { Command } from "commander";
import { type CopyOptions, promote, pull, push } from "../../api/index.ts";
import { byteSize, count } from "../../harness/format.ts";
import { renderPromotion } from "../../report/terminal/promote.ts";
import { runJob } from "../job.ts";
import { print, writeReports } from "../output.ts";
import { configOption } from "./options.ts";

export function addStoreCommands(program: Command): void {
  const replace = "replace another run that is there, and keep it";
  program
    .command("push")
    .description("copy a run to a folder, s3:// or hf://")
    .argument("[run]", "the run (default: .goldens/golden)")
    .argument("[store]", "where it goes (default: the config's golden)")
    .option("--replace", replace)
    .option("--public", "let anyone read it")
    .option(...configOption)
    .action((from, to, options) =>
      // Nobody pushes from a store to the default place, so a lone URL is the destination.
      copy(push, to === undefined && from?.includes("://") ? { ...options, to: from } : { ...options, from, to }),
    );
  program
    .command("pull")
    .description("copy a run from a folder, s3:// or hf://, and check it")
    .argument("[store]", "the run (default: the config's golden)")
    .argument("[folder]", "where it goes (default: .goldens/golden)")
    .option("--replace", replace)
    .option(...configOption)
    .action((from, to, options) => copy(pull, { ...options, from, to }));
  program
    .command("promote")
    .description("replace the golden with a new one, show what changes, and keep the old one")
    .argument("<new>", "a run from `goldens capture --out NEW`")
    .argument("[golden]", "a folder, s3:// or hf:// (default: the config's golden, or .goldens/golden)")
    .option("--dry-run", "check the run and show what would change")
    .option("--public", "let anyone read the upload")
    .option(...configOption)
    .action(async (run: string, golden: string | undefined, options) => {
      await writeReports(await runJob(promote, { ...options, run, golden }), {}, { terminal: renderPromotion });
    });
}

async function copy(job: typeof push, options: CopyOptions): Promise<void> {
  const { location, files, bytes, unchanged, previous } = await runJob(job, options);
  const holds = unchanged ? "already holds" : "now holds";
  await print([`${location} ${holds} the run: ${count(files, "file")}, ${byteSize(bytes)}`]);
  if (previous) await print([`the run that it replaced is ${previous}`]);
}
