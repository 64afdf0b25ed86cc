import type { Command } from "commander";
import { renderJson } from "../../report/json.ts";
import { wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { addBenchCommands } from "./bench.ts";
import { configOption, jsonOption } from "./options.ts";

export function addProfileCommands(program: Command): void {
  program
    .command("trace")
    .description("say where a PyTorch profiler trace's time goes, or where a port loses time against a reference")
    .argument("<path>", "a trace, plain or gzipped, or a folder of them; with <port>, the reference")
    .argument("[port]", "the port's trace or folder")
    .option("--rank <n>", "the rank to read from a folder (default: the first)", wholeNumber)
    .option("--all-ranks", "read every rank, and set them side by side")
    .option("--top-n <n>", "how many kernels to list", wholeNumber, 20)
    .option(...jsonOption)
    .option("--html <file>", "write a self-contained page; - is stdout")
    .option(...configOption)
    .action(async (path: string, port: string | undefined, { json, html, ...options }, command: Command) => {
      if (port !== undefined && options.allRanks) command.error("error: two traces are compared one --rank at a time");
      const { compareTraces, trace } = await import("../../api/profile.ts");
      const { renderTrace, renderTraceComparison } = await import("../../report/trace/terminal.ts");
      const pages = () => import("../../report/trace/html.ts");
      if (port === undefined) {
        const report = await runJob((job) => trace({ ...options, ...job, path }));
        return writeReports(
          () => renderTrace(report),
          [
            [json, () => renderJson(report)],
            [html, async () => (await pages()).renderTraceHtml(report)],
          ],
        );
      }
      const comparison = await runJob((job) => compareTraces({ ...options, ...job, reference: path, port }));
      await writeReports(
        () => renderTraceComparison(comparison),
        [
          [json, () => renderJson(comparison)],
          [html, async () => (await pages()).renderTraceComparisonHtml(comparison)],
        ],
      );
    });
  addBenchCommands(program);
}
