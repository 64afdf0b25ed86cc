import { type Command, Option } from "commander";
import { assignment, engineAssignment, layerList, repeated, wholeNumber } from "../arguments.ts";

export const configOption = ["--config <file>", "a config other than the nearest goldens.yaml"] as const;
export const jsonOption = ["--json <file>", "write the result as JSON (- for stdout)"] as const;
export const windowOption = [
  "--window [n]",
  "replay only blocks, with n layers loaded at a time (default: as many as fit)",
  wholeNumber,
] as const;

/** The options that say where an engine runs. */
export function withMachineOptions(command: Command): Command {
  return command
    .option("--target <name>", "a deployment from goldens.yaml")
    .option("--model <name>", "a Hub name or a path")
    .option("--python <path>", "the interpreter that has the engine")
    .option("--launch <prefix>", "a command that runs it elsewhere, such as 'ssh host'")
    .option("--env <key=value>", "an environment variable (repeatable)", assignment)
    .option("--reveal <name>", "store and show this variable or argument, which is no secret (repeatable)", repeated)
    .option(...configOption);
}

/** Those, and the ones that say which engine, and how. */
export function withTargetOptions(command: Command): Command {
  return withMachineOptions(command)
    .addOption(new Option("--backend <name>", "the engine (default: vllm)").choices(["vllm", "transformers"]))
    .option("--engine <key=value>", "an argument of vLLM's LLM (repeatable)", engineAssignment);
}

/** Those, and the ones that say which passes to run. */
export function withReplayOptions(command: Command): Command {
  return withTargetOptions(command)
    .option("--layer <layers>", "replay only the blocks of these layers: 12, 10-14 or 3,12", layerList)
    .option("--case <name>", "replay only this case (repeatable)", repeated)
    .option("--production", "also run the model as it is served: compiled, with graphs")
    .option("--no-production", "leave that pass out of a replay whose golden has it")
    .option("--tokens-only", "record tokens and logprobs, and no blocks");
}
