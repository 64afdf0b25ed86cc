import { readFileSync } from "node:fs";
import * as z from "zod";
import { packageFile } from "../../harness/package.ts";
import { parseWith } from "../../harness/parse.ts";
import { type Command, runSource } from "./command.ts";
import { type FinishOptions, finish } from "./finish.ts";

const surveySchema = z.object({
  machine: z.looseObject({ vllm: z.object({ version: z.string(), commit: z.string().nullable() }).nullable() }),
  host: z.string(),
  packages: z.array(z.string()),
  gpuCount: z.int(),
  gpus: z.string(),
  gpuLoad: z.string(),
  model: z.object({ path: z.string(), sha256: z.string(), hiddenSize: z.int().nullable() }).nullable(),
});

export type Survey = z.output<typeof surveySchema>;

export const surveyFiles = ["capture/probe/machine.py", "profile/launch/survey.py"];

/** Asks an interpreter about its machine. `engine` is a module to import first; `model` is one whose config to read. */
export function surveyCommand(
  python: string,
  env: Command["env"],
  request: { engine?: string; model?: string },
): Command {
  const [machine, survey] = surveyFiles.map((file) => readFileSync(packageFile(file), "utf8"));
  // A JSON string, or an object of them, is also a Python literal.
  const source = `MACHINE = ${JSON.stringify(machine)}\nREQUEST = ${JSON.stringify(request)}\n${survey}`;
  return { name: "the survey of the machine", argv: [python, ...runSource], env, source };
}

export async function runSurvey(
  command: Command,
  options: Pick<FinishOptions, "launch" | "log" | "redact" | "signal">,
): Promise<Survey> {
  // Under Slurm, the first step may have a container image to fetch.
  const [answer] = await finish(command, { ...options, limitSeconds: 3600, graceSeconds: 5 });
  return parseWith(surveySchema, answer, command.name);
}
