import { Command, CommanderError } from "commander";
import { explained, GoldensError, messageOf } from "../harness/errors.ts";
import { version } from "../harness/package.ts";
import { hideCredentials } from "../harness/secrets.ts";
import { terminalText } from "../harness/terminal.ts";
import { usageError } from "./arguments.ts";
import { addBenchCommands } from "./commands/bench.ts";
import { addCaptureCommands } from "./commands/capture.ts";
import { addCompareCommands } from "./commands/compare.ts";
import { addExportCommands } from "./commands/export.ts";
import { addInspectCommands } from "./commands/inspect.ts";
import { addNightlyCommands } from "./commands/nightly.ts";
import { addStartCommands } from "./commands/start.ts";
import { addStoreCommands } from "./commands/store.ts";
import { addTraceCommand } from "./commands/trace.ts";
import { removeEarlierReports } from "./earlier-reports.ts";
import { outdateAfterRefusal } from "./refused-replay.ts";
import { checkReportPaths } from "./report-paths.ts";

let accepted = false;
const program = new Command("goldens")
  .description("Capture golden data from vLLM, replay it on a port, and name the block that is wrong.")
  .version(version)
  .hook("preSubcommand", ({ args }) => removeEarlierReports(args))
  .hook("preAction", async (_, command) => {
    await checkReportPaths(command);
    accepted = true;
  })
  .configureOutput({ outputError: (message, write) => write(usageError(message)) })
  .exitOverride();
for (const add of [
  addStartCommands,
  addCaptureCommands,
  addCompareCommands,
  addInspectCommands,
  addExportCommands,
  addStoreCommands,
  addNightlyCommands,
  addTraceCommand,
  addBenchCommands,
])
  add(program);
// Node's own code for a crash is 1, which here means that the port is wrong.
process.on("uncaughtException", (error) => {
  report(error);
  process.exit();
});
// Node exits with 0, which here is a pass, when a command waits for something that can no longer happen.
const abandoned = () =>
  report(new GoldensError("the command ended before its work was done. This is a bug in goldens."));
process.once("beforeExit", abandoned);
program
  .parseAsync()
  .catch(async (error) => {
    report(error);
    if (!accepted && process.exitCode !== 0) await outdateAfterRefusal(process.argv.slice(2));
  })
  .catch(report)
  .finally(() => process.off("beforeExit", abandoned));

function report(thrown: unknown): void {
  const error = explained(thrown);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  if (error instanceof CommanderError) return;
  const text = error instanceof Error && !(error instanceof GoldensError) ? String(error.stack) : messageOf(error);
  const lineEnd = error instanceof GoldensError ? "\n" : /\n(?= {4}at )/;
  process.stderr.write(terminalText(`goldens: ${hideCredentials(text)}`.split(lineEnd)));
}
