import type { Command } from "commander";
import { compareTraces, trace } from "../../api/index.ts";
import { renderTraceComparisonHtml, renderTraceHtml } from "../../report/trace/html.ts";
import { renderTrace, renderTraceComparison } from "../../report/trace/terminal.ts";
import { wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { configOption, jsonOption } from "./options.ts";

export function addTraceCommand(program: Command): void {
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
    .action(async (path: string, port: string | undefined, options, command: Command) => {
      if (port !== undefined && options.allRanks) command.error("error: two traces are compared one --rank at a time");
      if (port === undefined) {
        const report = await runJob(trace, { ...options, path });
        return writeReports(report, options, { terminal: renderTrace, html: renderTraceHtml });
      }
      const comparison = await runJob(compareTraces, { ...options, reference: path, port });
      await writeReports(comparison, options, { terminal: renderTraceComparison, html: renderTraceComparisonHtml });
    });
}
