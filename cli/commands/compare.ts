import type { Command } from "commander";
import { GoldensError } from "../../harness/errors.ts";
import { packageFile } from "../../harness/package.ts";
import { amount, fraction, layerList, repeated, verdictCodes } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { removeStaleReports } from "../stale-reports.ts";

export function addCompareCommands(program: Command): void {
  program.hook("preSubcommand", async (_, command) => {
    if (command.name() === "compare") await removeStaleReports(program.args);
  });
  program
    .command("compare")
    .description("judge a candidate against its golden: exits 0 pass, 1 fail, 2 cannot compare, 3 inconclusive")
    .argument("[golden]", "a run, a dump folder, or a tensor or logprob file (default: .goldens/golden)")
    .argument("[candidate]", "likewise (default: .goldens/candidate)")
    .option("--layer <layers>", "only these layers, in detail: 12, 10-14 or 3,12", layerList)
    .option("--control <run>", "a healthy replay that sets the limits (repeatable)", repeated)
    .option("--exact", "fail on any difference")
    .option("--tolerance <error>", "the largest relative error of any row, such as 0.02 or 2%", fraction)
    .option("--logprob-tolerance <nats>", "the largest difference of any logprob", amount)
    .option("--example", "compare the two small runs that ship with the package")
    .option("--verbose", "show every block and prompt")
    .option("--json <file>", "write the result as JSON (- for stdout)")
    .option("--junit <file>", "write a JUnit report, with a case per block and prompt")
    .option("--markdown <file>", "write a summary that fits a pull request comment")
    .option("--html <file>", "write a page with plots, in one file")
    .option("--config <file>", "a config other than the nearest goldens.yaml")
    .action(async (first: string | undefined, second: string | undefined, options) => {
      if (first !== undefined && second === undefined)
        throw new GoldensError("give both the golden and the candidate, or neither");
      const example = ["golden", "candidate"].map((side) => packageFile(`examples/runs/${side}`));
      const [golden, candidate] = options.example ? example : [first, second];
      const { layer: layers, control: controls, exact, config } = options;
      const tolerances = { error: options.tolerance, logprob: options.logprobTolerance };
      const [{ compare }, { renderComparison }] = await Promise.all([
        import("../../api/compare.ts"),
        import("../../report/terminal/compare.ts"),
      ]);
      const result = await runJob((job) =>
        compare({ ...job, golden, candidate, layers, controls, exact, tolerances, config }),
      );
      const detail = Boolean(layers || options.verbose || result.tensors);
      await writeReports(
        () => renderComparison(result, { detail }),
        [
          [options.json, async () => (await import("../../report/json.ts")).renderJson(result)],
          [options.junit, async () => (await import("../../report/compare/junit.ts")).renderComparisonJunit(result)],
          [
            options.markdown,
            async () => (await import("../../report/compare/markdown.ts")).renderComparisonMarkdown(result),
          ],
          [options.html, async () => (await import("../../report/compare/html.ts")).renderComparisonHtml(result)],
        ],
      );
      process.exitCode = verdictCodes[result.verdict];
    });
}
