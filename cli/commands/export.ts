import { type Command, Option } from "commander";
import { byteSize, printable } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
import { layerList, repeated } from "../arguments.ts";
import { runJob } from "../job.ts";
import { withTargetOptions } from "./capture.ts";

export function addExportCommands(program: Command): void {
  program
    .command("export")
    .description("write a block's inputs and expected outputs, for a kernel to run on")
    .argument("[run]", "a golden or a dump folder (default: the golden)")
    .requiredOption("--layer <layers>", "12, 10-14 or 3,12", layerList)
    .addOption(new Option("--site <site>", "one block of the layer (default: both)").choices(["attn", "moe", "mlp"]))
    .option("--case <name>", "every position of only this case (repeatable)", repeated)
    .option("--out <path>", "a .safetensors, .npz, .npy or .pt file, or a new dump folder (default: repro.safetensors)")
    .option("--config <file>", "a config other than the nearest goldens.yaml")
    .action(async (run: string | undefined, { layer: layers, case: cases, ...options }) => {
      const [{ exportBlocks }, { renderExport }] = await Promise.all([
        import("../../api/export.ts"),
        import("../../report/terminal/export.ts"),
      ]);
      process.stdout.write(
        renderExport(await runJob((job) => exportBlocks({ ...options, ...job, run, layers, cases }))),
      );
    });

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
