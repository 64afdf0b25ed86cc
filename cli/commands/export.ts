import type { Command } from "commander";
import { byteSize, printable } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
import { layerList, repeated } from "../arguments.ts";
import { runJob } from "../job.ts";
import { withTargetOptions } from "./capture.ts";

export function addExportCommands(program: Command): void {
  const sealing = program
    .command("seal")
    .description("write a replay as a job for a machine with no Node and no network")
    .argument("[golden]", "(default: .goldens/golden)")
    .requiredOption("--out <folder>", "a new folder for the job");
  withTargetOptions(sealing)
    .option("--layer <layers>", "replay only the blocks of these layers: 12, 10-14 or 3,12", layerList)
    .option("--case <name>", "replay only this case (repeatable)", repeated)
    .option("--production", "also run the token pass compiled, with graphs and batching")
    .option("--tokens-only", "record tokens and logprobs, and no blocks")
    .action(async (golden: string | undefined, { layer: layers, case: cases, ...options }) => {
      const { seal } = await import("../../api/seal.ts");
      const { path, bytes, model, command } = await runJob((job) =>
        seal({ ...options, ...job, golden, layers, cases }),
      );
      const start = shellLine([...command, "--model", model]);
      process.stdout.write(
        printable(`${path}: a sealed job of ${byteSize(bytes)}. Copy it to the machine, and run there:\n  ${start}\n`),
      );
    });
}
