import { type Command, Option } from "commander";
import { benchAllReduce, benchServe, planBenchServe, submitBenchServe } from "../../api/index.ts";
import { terminalText } from "../../harness/terminal.ts";
import { renderAllReduce, renderServe } from "../../report/bench/terminal.ts";
import { amount, engineAssignment, verdictCodes, wholeNumber } from "../arguments.ts";
import { runJob } from "../job.ts";
import { writeReports } from "../output.ts";
import { jsonOption, withMachineOptions } from "./options.ts";

function withSharedOptions(command: Command): Command {
  return withMachineOptions(command)
    .option("--out <folder>", "a new folder for logs and results (default: one under .goldens/bench)")
    .option(...jsonOption);
}

export function addBenchCommands(program: Command): void {
  const bench = program.command("bench").description("benchmark and profile a server, or the all-reduce alone");
  addServe(bench);
  addAllReduce(bench);
  // What a batch script runs, inside its allocation.
  bench.command("allocated <order>", { hidden: true }).action(async (order: string) => {
    const { runAllocated } = await import("../../profile/serve/slurm/allocated.ts");
    await runJob(runAllocated, { orderPath: order });
  });
}

function addServe(bench: Command): void {
  const command = bench
    .command("serve")
    .description("start the workers, send them traffic, and end them; flags go over bench.serve in goldens.yaml")
    .option("--runner <name>", "vllm-bench, sa-bench, sglang-bench, or manual to send your own requests (default)")
    .option("--isl <tokens>", "the input length", wholeNumber)
    .option("--osl <tokens>", "the output length", wholeNumber)
    .option("--concurrencies <list>", "such as 1x4x16")
    .option("--profile <type>", "none, torch, nsys or nsys-time")
    .option("--start-step <n>", "the first step to profile, in every phase (default: 0)", wholeNumber)
    .option("--stop-step <n>", "the first step not to profile (default: 50)", wholeNumber)
    .option("--port <n>", "where requests go (default: 8000)", wholeNumber)
    .option("--slurm", "run as a Slurm job, which a slurm section also does")
    .option("--detach", "submit the Slurm job, and do not wait for it")
    .addOption(new Option("--dry-run", "print the commands, and start nothing").conflicts("json"))
    .option("--engine <key=value>", "an argument of the engine (repeatable)", engineAssignment);
  withSharedOptions(command).action(async (flags) => {
    const { runner, isl, osl, concurrencies, profile, startStep, stopStep, port, slurm, ...rest } = flags;
    const byWindow = [startStep, stopStep].some((step) => step !== undefined) || ["torch", "nsys"].includes(profile);
    const options = {
      ...rest,
      job: {
        benchmark: { type: runner, isl, osl, concurrencies },
        profiling: { type: profile },
        port,
        slurm: slurm && {},
      },
      window: byWindow ? { start_step: startStep, stop_step: stopStep } : undefined,
    };
    if (flags.dryRun) {
      const { renderPlan } = await import("../../report/bench/plan.ts");
      return writeReports(await planBenchServe(options), {}, { terminal: renderPlan });
    }
    if (flags.detach) {
      const submitted = await submitBenchServe(options);
      const line = `submitted Slurm job ${submitted.jobId}; its results go to ${submitted.out}`;
      return writeReports(submitted, flags, { terminal: () => terminalText([line]) });
    }
    await writeReports(await runJob(benchServe, options), flags, { terminal: renderServe });
  });
}

function addAllReduce(bench: Command): void {
  const command = bench
    .command("allreduce")
    .description("time vLLM's tensor-parallel all-reduce; flags go over bench.allreduce in goldens.yaml")
    .option("--tp <n>", "how many ranks", wholeNumber)
    .option("--num-tokens <counts...>", "the rows of the tensor, such as 1 8 64 (default: 8)")
    .option("--hidden-size <n>", "its columns (default: the model's, or else 2048)", wholeNumber)
    .option("--dtype <name>", "bfloat16 (default), float16 or float32")
    .option("--device <kind>", "gpu (default) or cpu")
    .option(
      "--backend <name>",
      "auto (default), flashinfer, custom, symm-mem, quick-reduce, aiter, nccl, shared-memory or gloo",
    )
    .option("--warmup-iters <n>", "untimed repeats (default: 3)", wholeNumber)
    .option("--repeats <n>", "timed repeats (default: 10)", wholeNumber)
    .option("--timeout <seconds>", "end the run after this long (default: 600)", amount);
  withSharedOptions(command).action(async (flags) => {
    const { tp, numTokens, hiddenSize, dtype, device, backend, warmupIters, repeats, timeout, ...rest } = flags;
    const sizes = { num_tokens: numTokens?.join(" "), hidden_size: hiddenSize, dtype };
    const settings = { tp, ...sizes, device, backend, warmup_iters: warmupIters, repeats, timeout_secs: timeout };
    const result = await runJob(benchAllReduce, { ...rest, settings });
    await writeReports(result, flags, { terminal: renderAllReduce });
    process.exitCode = verdictCodes[result.verdict];
  });
}
