import { type Command, Option } from "commander";
import { exportBlocks } from "../../api/index.ts";
import { renderExport } from "../../report/terminal/export.ts";
import { layerList, repeated } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { configOption } from "./options.ts";

export function addExportCommands(program: Command): void {
  program
    .command("export")
    .description("write a block's inputs and expected outputs, for a kernel to run on")
    .argument("[run]", "a golden or a dump folder (default: the golden)")
    .requiredOption("--layer <layers>", "12, 10-14 or 3,12", layerList)
    .addOption(new Option("--site <site>", "one block of the layer (default: both)").choices(["attn", "moe", "mlp"]))
    .option("--case <name>", "only this case (repeatable)", repeated)
    .option("--like <replay>", "take the batches and the formats of this replay, not the golden's")
    .option("--copies", "add the dithered copies, which tell a fault from 8-bit noise")
    .option("--out <path>", "a .safetensors, .npz, .npy or .pt file, or a new dump folder (default: repro.safetensors)")
    .option(...configOption)
    .action(async (run: string | undefined, { layer: layers, case: cases, ...options }) => {
      const exported = await runJob(exportBlocks, { ...options, run, layers, cases });
      await writeReports(exported, {}, { terminal: renderExport });
    });
}
