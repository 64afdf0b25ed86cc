import { type Command, Option } from "commander";
import { amount, assignment, engineAssignment, layerList, repeated, wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";

/** After `--no-deep` the earlier value is `false`. */
const deepList = (text: string, earlier?: number[] | false) => layerList(text, earlier || []);

/** The options that say where and how an engine runs. */
export function withTargetOptions(command: Command): Command {
  return command
    .option("--target <name>", "a deployment from goldens.yaml")
    .option("--model <name>", "a Hub name or a path")
    .addOption(new Option("--backend <name>", "the engine (default: vllm)").choices(["vllm", "transformers"]))
    .option("--python <path>", "the interpreter that has the engine")
    .option("--launch <prefix>", "a command that runs it elsewhere, such as 'ssh host'")
    .option("--engine <key=value>", "an argument of vLLM's LLM (repeatable)", engineAssignment)
    .option("--env <key=value>", "an environment variable (repeatable)", assignment)
    .option("--config <file>", "a config other than the nearest goldens.yaml");
}

export function addCaptureCommands(program: Command): void {
  const command = program
    .command("capture")
    .description("record a golden, or replay one on a port")
    .option("--replay [golden]", "force this golden's tokens, and pin its blocks")
    .option("--out <run>", "where to write (default: .goldens/golden, or .goldens/candidate)");
  withTargetOptions(command)
    .option("--suite <suite>", "smoke, default, full, a suite from goldens.yaml, or a file of prompts")
    .option("--steps <n>", "greedy steps per case (default: 32)", wholeNumber)
    .option("--controls <n>", "run this many healthy replays, and store their noise with the golden", wholeNumber)
    .option("--layer <layers>", "replay only the blocks of these layers: 12, 10-14 or 3,12", layerList)
    .option("--case <name>", "replay only this case (repeatable)", repeated)
    .option("--deep <layers>", "keep every row of these layers' attention, with its query and KV pages", deepList)
    .option("--no-deep", "record the inside of no attention block (default: a few rows of one or two)")
    .option("--production", "also run the token pass compiled, with graphs and batching")
    .option("--tokens-only", "record tokens and logprobs, and no blocks")
    .option("--server <url>", "record tokens and logprobs from an OpenAI-compatible server")
    .option("--timeout <seconds>", "give up after this long", amount)
    .action(async ({ layer, case: cases, timeout, ...options }) => {
      const [{ capture }, { runLine }] = await Promise.all([
        import("../../api/capture.ts"),
        import("../../report/terminal/inspect.ts"),
      ]);
      const { path, manifest } = await runJob((job) =>
        capture({ ...options, ...job, layers: layer, cases, timeoutSeconds: timeout }),
      );
      process.stdout.write(`${runLine(path, manifest)}\n`);
    });
}
