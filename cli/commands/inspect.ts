import type { Command } from "commander";
import { inspect, verify } from "../../api/index.ts";
import { byteSize, count } from "../../harness/format.ts";
import { layerList } from "../arguments.ts";
import { runJob } from "../job.ts";
import { print, writeReports } from "../output.ts";
import { configOption, jsonOption } from "./options.ts";

export function addInspectCommands(program: Command): void {
  program
    .command("inspect")
    .description("show what a run or a file holds")
    .argument("[run]", "(default: the golden)")
    .option("--layer <layers>", "list these layers' tensors", layerList)
    .option(...jsonOption)
    .option(...configOption)
    .action(async (run: string | undefined, { layer: layers, json, config }) => {
      const { renderInspection } = await import("../../report/terminal/inspect.ts");
      await writeReports(await runJob(inspect, { run, layers, config }), { json }, { terminal: renderInspection });
    });

  program
    .command("verify")
    .description("check a run's files against their checksums")
    .argument("[run]", "(default: the golden)")
    .option(...configOption)
    .action(async (run: string | undefined, { config }) => {
      const { location, files, bytes, partial, manifestChecked } = await runJob(verify, { run, config });
      const caveat =
        (partial ? ", but the run is partial" : "") +
        (manifestChecked ? "" : ". Its manifest is in format 1, which has no checksum of its own");
      await print([`${location}: ${count(files, "file")} (${byteSize(bytes)}) match their checksums${caveat}`]);
    });
}
