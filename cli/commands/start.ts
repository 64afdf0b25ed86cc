import type { Command } from "commander";
import { doctor, init } from "../../api/index.ts";
import { paint } from "../../report/terminal/table.ts";
import { runJob } from "../job.ts";
import { print } from "../output.ts";
import { withTargetOptions } from "./options.ts";

export function addStartCommands(program: Command): void {
  program
    .command("init")
    .description("write a commented goldens.yaml")
    .option("--model <name>", "a Hub name or a path")
    .action(async ({ model }) => {
      await print([`wrote ${await init({ model })}`]);
    });

  const command = program
    .command("doctor")
    .description("check the interpreter, vLLM, the GPUs, the model and the store");
  withTargetOptions(command).action(async (options) => {
    const checks = await runJob(doctor, options);
    const lines = checks.map(
      ({ name, ok, detail }) =>
        `${ok ? paint("green", "ok  ") : paint("red", "FAIL")}  ${name.padEnd(12)}  ${detail.replaceAll("\n", ". ")}`,
    );
    await print(lines);
    process.exitCode = checks.every(({ ok }) => ok) ? 0 : 2;
  });
}
