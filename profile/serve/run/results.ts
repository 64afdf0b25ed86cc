import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { parsePythonJson } from "../../../goldens/logprobs/python-json.ts";
import { GoldensError } from "../../../harness/errors.ts";
import { parseWith } from "../../../harness/parse.ts";
import type { Provenance } from "../../../harness/provenance.ts";
import { readText } from "../../../harness/text.ts";
import type { Job } from "../job/schema.ts";
import type { Plan } from "../plan/plan.ts";
import type { Round } from "../plan/runners.ts";
import { logPath } from "../plan/site.ts";

export type RoundResult = Awaited<ReturnType<typeof readRound>>;

export interface ServeResult {
  out: string;
  runner: Job["benchmark"]["type"];
  workload: string;
  profiling: Job["profiling"]["type"];
  rounds: RoundResult[];
  /** Paths in the output folder. */
  profiles: string[];
  provenance: Provenance;
}

export const resultFile = "result.json";
const clientResult = z.looseObject({ completed: z.int(), duration: z.number(), output_throughput: z.number() });
const figureName = /^((request|output|total_token)_throughput|(mean|median|std|p99)_(ttft|tpot|itl|e2el)_ms)$/;

/** Reads the client's own file. The `figures` have vLLM's names, such as `output_throughput` and `p99_ttft_ms`. */
export async function readRound(out: string, { concurrency, prompts, result: file }: Round) {
  const path = join(out, file);
  const { completed, duration, ...rest } = parseWith(clientResult, parsePythonJson(await readText(path), path), path);
  // A client exits 0 when requests fail, and the survivors make the server look quick.
  if (completed < prompts)
    throw new GoldensError(
      `only ${completed} of ${prompts} requests succeeded at concurrency ${concurrency}. See ${logPath(out, "benchmark")}.`,
    );
  const figures = Object.entries(rest).flatMap(([key, value]): [string, number][] => {
    const name = key.replace("e2e_latency", "e2el").replace("total_throughput", "total_token_throughput");
    return figureName.test(name) && Number.isFinite(value) ? [[name, Number(value)]] : [];
  });
  return { concurrency, file, completed, seconds: duration, figures: Object.fromEntries(figures) };
}

/** The profiles that were written, once it is sure that no worker's are missing. */
export async function collectProfiles({ job, out, profiles: expected }: Plan): Promise<string[]> {
  if (expected.length === 0) return [];
  const written: string[] = [];
  for (const name of (await readdir(join(out, "profiles"), { recursive: true })).sort())
    if (
      /\.(json(\.gz)?|nsys-rep|qdstrm)$/.test(name) &&
      !name.includes("async_llm") &&
      (await stat(join(out, "profiles", name))).size > 0
    )
      written.push(`profiles/${name}`);
  const count = (paths: string[], start: string) => paths.filter((path) => path.startsWith(start)).length;
  const missing = [...new Set(expected)].filter((start) => count(written, start) < count(expected, start));
  if (missing.length === 0) return written;
  const window = job.profiling.type === "nsys-time" ? "delay_secs" : "start_step";
  throw new GoldensError(
    `a worker wrote no profile to ${missing.map((start) => `${join(out, start)}*`).join(", ")}. If the traffic ended before ${window}, lower that or send more; else see the logs in ${join(out, "logs")}.`,
  );
}
