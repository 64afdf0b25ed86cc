import { type Command, Option, type OptionValues } from "commander";
import * as library from "../../api/index.ts";
import type { Comparison } from "../../compare/result.ts";
import { declarations } from "../../harness/declarations.ts";
import { GoldensError } from "../../harness/errors.ts";
import { packageFile } from "../../harness/package.ts";
import { amount, fraction, layerList, repeated, verdictCodes, wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { configOption, windowOption, withTargetOptions } from "./options.ts";

const exitCodes = "exits 0 pass, 1 fail, 2 cannot compare, 3 inconclusive";

export function addCompareCommands(program: Command): void {
  addCheck(program);
  addCompare(program);
}

function addCheck(program: Command): void {
  const command = program
    .command("check")
    .description(`replay the golden on a port, and judge that replay: ${exitCodes}`)
    .argument("[golden]", "a run or a dump folder (default: .goldens/golden)")
    .addOption(new Option("--replay [golden]").hideHelp())
    .option("--out <run>", "where to write the replay (default: .goldens/candidate)");
  withTargetOptions(command)
    .option("--server <url>", "replay on an OpenAI-compatible server, which gives tokens and logprobs only")
    .option("--timeout <seconds>", "give up on the replay after this long", amount)
    .option(...windowOption)
    .option("--production", "also run the model as it is served: compiled, with graphs");
  withJudgingOptions(command).action(async (named: string | undefined, { replay, timeout, ...flags }) => {
    if (named !== undefined && typeof replay === "string") throw new GoldensError("name the golden once");
    const golden = named ?? (replay === true ? undefined : replay);
    await report(await runJob(library.check, { ...flags, ...judging(flags), golden, timeoutSeconds: timeout }), flags);
  });
}

function addCompare(program: Command): void {
  const command = program
    .command("compare")
    .description(`judge a candidate against its golden: ${exitCodes}`)
    .argument("[golden]", "a run, a dump folder, or a tensor or logprob file (default: .goldens/golden)")
    .argument("[candidate]", "likewise (default: .goldens/candidate)");
  withJudgingOptions(command)
    .option("--example", "compare the two small runs that ship with the package")
    .option(...configOption)
    .action(async (first: string | undefined, second: string | undefined, flags) => {
      if (first !== undefined && flags.example) throw new GoldensError("--example compares its own runs: name none");
      if (first !== undefined && second === undefined)
        throw new GoldensError("give both the golden and the candidate, or neither");
      const example = ["golden", "candidate"].map((side) => packageFile(`examples/runs/${side}`));
      const [golden, candidate] = flags.example ? example : [first, second];
      await report(await runJob(library.compare, { ...flags, ...judging(flags), golden, candidate }), flags);
    });
}

function withJudgingOptions(command: Command): Command {
  return command
    .option("--layer <layers>", "only these layers' blocks, in detail: 12, 10-14 or 3,12", layerList)
    .option("--case <name>", "only this case (repeatable)", repeated)
    .option("--tokens-only", "only tokens and logprobs, where the golden has blocks too")
    .option("--blocks-only", "only blocks, as in a replay with --window")
    .option("--top-k <n>", "accept top-k lists of only this many entries", wholeNumber)
    .option("--no-deep", "leave out the inside of attention blocks")
    .option("--no-production", "leave out production mode: the compiled model's tokens and blocks")
    .option(
      "--ignore <name>",
      "leave out a file, tensor or key of another tool's run; * is a wildcard (repeatable)",
      repeated,
    )
    .option("--control <run>", "a healthy replay that sets the limits (repeatable)", repeated)
    .option("--declare <part>", `what provenance does not show: ${declarations.join(", ")} (repeatable)`, repeated)
    .option("--exact", "fail on any difference")
    .option("--tolerance <error>", "the largest relative error of any row, such as 0.02 or 2%", fraction)
    .option("--logprob-tolerance <nats>", "the largest difference of any logprob", amount)
    .option("--verbose", "show every block and prompt")
    .option("--json <file>", "write the result as JSON (- for stdout)")
    .option("--junit <file>", "write a JUnit report, with a case per block and prompt")
    .option("--markdown <file>", "write a summary that fits a pull request comment")
    .option("--html <file>", "write a page with plots, in one file");
}

/** The options whose names or forms in the library are not those of their flags. */
function judging(flags: OptionValues) {
  return {
    layers: flags.layer,
    cases: flags.case,
    controls: flags.control,
    // Commander makes it true by default, which would override the config.
    deep: flags.deep ? undefined : false,
    tolerances: { error: flags.tolerance, logprob: flags.logprobTolerance },
  };
}

async function report(result: Comparison, flags: OptionValues): Promise<void> {
  const detail = Boolean(flags.layer || flags.verbose || (result.tensors && result.blocks.length === 0));
  await writeReports(result, flags, {
    terminal: () => library.renderComparison(result, { detail }),
    junit: library.renderComparisonJunit,
    markdown: library.renderComparisonMarkdown,
    html: library.renderComparisonHtml,
  });
  process.exitCode = verdictCodes[result.verdict];
}
