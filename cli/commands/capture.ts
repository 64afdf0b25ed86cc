import type { Command } from "commander";
import { capture, seal } from "../../api/index.ts";
import { byteSize } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
import { amount, layerList, verdictCodes, wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";
import { print } from "../output.ts";
import { windowOption, withReplayOptions } from "./options.ts";

/** After `--no-deep` the earlier value is `false`. */
const deepList = (text: string, earlier?: number[] | false) => layerList(text, earlier || []);

export function addCaptureCommands(program: Command): void {
  const command = program
    .command("capture")
    .description("record a golden, or replay one on a port")
    .option("--replay [golden]", "force this golden's tokens, and pin its blocks")
    .option("--reference", "compute the golden in float32 from the checkpoint, one layer at a time")
    .option("--out <run>", "where to write (default: .goldens/golden, or .goldens/candidate)");
  withReplayOptions(command)
    .option(...windowOption)
    .option("--suite <suite>", "smoke, default, full, a suite from goldens.yaml, or a file of prompts")
    .option("--steps <n>", "greedy steps per case (default: 32)", wholeNumber)
    .option("--controls <n>", "run this many healthy replays, and store their noise with the golden", wholeNumber)
    .option("--deep <layers>", "keep every row of these layers' attention, with its query and KV pages", deepList)
    .option("--no-deep", "record the inside of no attention block (default: a few rows of one or two)")
    .option("--server <url>", "record tokens and logprobs from an OpenAI-compatible server")
    .option("--timeout <seconds>", "give up after this long", amount)
    .action(async ({ layer: layers, case: cases, timeout: timeoutSeconds, ...options }) => {
      const { runLine } = await import("../../report/terminal/inspect.ts");
      const { path, manifest, unsound } = await runJob(capture, { ...options, layers, cases, timeoutSeconds });
      await print([runLine(path, manifest)]);
      if (unsound.length > 0) process.exitCode = verdictCodes.inconclusive;
    });

  const sealing = program
    .command("seal")
    .description("write a replay as a job for a machine with no Node and no network")
    .argument("[golden]", "(default: .goldens/golden)")
    .requiredOption("--out <folder>", "a new folder for the job");
  withReplayOptions(sealing).action(async (golden: string | undefined, { layer: layers, case: cases, ...options }) => {
    const { path, bytes, model, command } = await runJob(seal, { ...options, golden, layers, cases });
    const start = shellLine([...command, "--model", model]);
    await print([`${path}: a sealed job of ${byteSize(bytes)}. Copy it to the machine, and run there:`, `  ${start}`]);
  });
}
