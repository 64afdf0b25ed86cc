import type { Command } from "commander";
import type { CopyOptions } from "../../api/store.ts";
import { byteSize, count } from "../../harness/format.ts";
import { runJob } from "../job.ts";
import { print } from "../output.ts";
import { configOption } from "./options.ts";

export function addStoreCommands(program: Command): void {
  const replace = "replace another run that is there, and keep it";
  program
    .command("push")
    .description("copy a run to a folder, s3:// or hf://")
    .argument("[run]", "the run (default: .goldens/golden)")
    .argument("[store]", "where it goes (default: the config's golden)")
    .option("--replace", replace)
    .option("--public", "let anyone read it")
    .option(...configOption)
    .action((from, to, options) =>
      // Nobody pushes from a store to the default place, so a lone URL is the destination.
      copy("push", to === undefined && from?.includes("://") ? { ...options, to: from } : { ...options, from, to }),
    );
  program
    .command("pull")
    .description("copy a run from a folder, s3:// or hf://, and check it")
    .argument("[store]", "the run (default: the config's golden)")
    .argument("[folder]", "where it goes (default: .goldens/golden)")
    .option("--replace", replace)
    .option(...configOption)
    .action((from, to, options) => copy("pull", { ...options, from, to }));
}

async function copy(direction: "push" | "pull", options: CopyOptions): Promise<void> {
  const api = await import("../../api/store.ts");
  const { location, files, bytes, unchanged, previous } = await runJob((job) => api[direction]({ ...options, ...job }));
  const holds = unchanged ? "already holds" : "now holds";
  await print([`${location} ${holds} the run: ${count(files, "file")}, ${byteSize(bytes)}`]);
  if (previous) await print([`the run that it replaced is ${previous}`]);
}
