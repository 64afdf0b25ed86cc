import { type Command, Option } from "commander";
import { bisect, drift, nightly } from "../../api/index.ts";
import { verdictCodes, wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { configOption, jsonOption } from "./options.ts";

const exitCodes = { ...verdictCodes, "build failed": 2, "run failed": 2 };

export function addNightlyCommands(program: Command): void {
  const historyCommand = (name: string, description: string) =>
    program
      .command(name)
      .description(description)
      .option("--store <location>", "where the results are: a folder, s3:// or hf://")
      .option("--branch <name>", "the branch to follow")
      .option("--device <name>", "the hardware's name in the store")
      .option(...configOption)
      .option(...jsonOption);
  const runnerCommand = (name: string, description: string) =>
    historyCommand(name, description)
      .option("--work <folder>", "where to clone and build (default: .goldens/work)")
      .option("--public", "let anyone read the uploads");

  runnerCommand("nightly", "build a commit, replay the golden on it, and store the result")
    .argument("[commit]", "a commit, tag or branch (default: the branch's tip)")
    .option("--catch-up", "also run every commit since the last one that has a result")
    .addOption(new Option("--since <commit>", "also run every commit after this one").conflicts("catchUp"))
    .option("--overwrite", "run commits that have a result, too")
    .action(async (commit, options) => {
      const { renderNightly } = await import("../../report/nightly/terminal.ts");
      const done = await runJob(nightly, { ...options, commit });
      await writeReports(done, options, { terminal: renderNightly });
      const { result } = done.outcomes.at(-1)!;
      if (result) process.exitCode = exitCodes[result.status] || (result.problems.length > 0 ? 2 : 0);
    });

  historyCommand("drift", "report the steps and the creep in nightly results")
    .option("--last <count>", "look only at the newest results", wholeNumber)
    .option("--markdown <file>", "write a Markdown report")
    .option("--html <file>", "write an HTML report with plots")
    .action(async (options) => {
      const { renderDriftTerminal: terminal } = await import("../../report/drift/terminal.ts");
      const { renderDriftMarkdown: markdown } = await import("../../report/drift/markdown.ts");
      const { renderDriftHtml: html } = await import("../../report/drift/html.ts");
      const found = await runJob(drift, options);
      await writeReports(found, options, { terminal, markdown, html });
      process.exitCode = exitCodes[found.verdict];
    });

  runnerCommand("bisect", "find the first bad commit")
    .argument("<good>", "a commit before the change")
    .argument("<bad>", "a commit after it")
    .option("--series <name>", "follow an error or a benchmark, as drift names it, in place of the verdict")
    .action(async (good, bad, options) => {
      const { renderBisection } = await import("../../report/nightly/terminal.ts");
      const found = await runJob(bisect, { ...options, good, bad });
      await writeReports(found, options, { terminal: renderBisection });
      process.exitCode = found.unjudged.length > 0 ? exitCodes.inconclusive : 0;
    });
}
