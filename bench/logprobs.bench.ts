// Compares two JSON Lines files of top-50 completions, beside parsing them alone and a plain Python script.
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { compareTokens } from "../compare/tokens/compare-tokens.ts";
import { openLogprobs } from "../goldens/logprobs/open.ts";
import { count } from "../harness/format.ts";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { logSoftmax, normals } from "../test/support/logits.ts";
import { measure, printRatios } from "./measure.ts";

const [stepsPerPrompt, k, vocabulary] = [200, 50, 150_000];
const folder = mkdtempSync(join(tmpdir(), "goldens-bench-"));

function writeRun(name: string, prompts: number, noise: number): string {
  const [model, error] = [normals(1), normals(2)];
  const path = join(folder, `${name}-${prompts}.jsonl`);
  for (let prompt = 0; prompt < prompts; prompt++) {
    const steps = Array.from({ length: stepsPerPrompt }, () => {
      const ids = new Set<number>();
      while (ids.size < k) ids.add(Math.floor(Math.exp(8 + 2 * model())) % vocabulary);
      const logprobs = logSoftmax([...ids].map((_, rank) => -3 * Math.log(rank + 1) + noise * error()));
      return [...ids].map((id, rank) => [`token_id:${id}`, Math.fround(logprobs[rank]!)] as const);
    });
    const logprobs = {
      tokens: steps.map((step) => step[0]![0]),
      token_logprobs: steps.map((step) => step[0]![1]),
      top_logprobs: steps.map((step) => Object.fromEntries(step)),
    };
    appendFileSync(path, `${JSON.stringify({ choices: [{ prompt_token_ids: [prompt], logprobs }] })}\n`);
  }
  return path;
}

const program = `
import { compareTokens } from "./compare/tokens/compare-tokens.ts";
import { openLogprobs } from "./goldens/logprobs/open.ts";
const golden = (await openLogprobs(process.argv[2])).generations;
const candidate = (await openLogprobs(process.argv[3])).generations;
process.exitCode = Number(compareTokens({ golden, candidate }).verdict !== "pass");`;
const parseOnly = `for (const path of process.argv.slice(1))
  for (const line of fs.readFileSync(path, "utf8").trim().split("\\n")) JSON.parse(line);`;

try {
  const outfile = join(folder, "compare.mjs");
  const stdin = { contents: program, resolveDir: packageFile(".") };
  await build({ stdin, outfile, bundle: true, platform: "node", format: "esm" });
  for (const prompts of [2, 500]) {
    const files = [writeRun("golden", prompts, 0), writeRun("candidate", prompts, 0.05)];
    const contenders = [
      { name: "goldens", command: ["node", outfile, ...files] },
      { name: "JSON.parse alone", command: ["node", "-e", parseOnly, ...files] },
      { name: "Python script", command: [python, packageFile("bench/baselines/logprobs.py"), ...files] },
    ];
    printRatios(`${count(prompts * stepsPerPrompt, "step")} of top ${k}`, await measure(contenders, 2));

    const [golden, candidate] = [await openLogprobs(files[0]!), await openLogprobs(files[1]!)];
    const start = process.cpuUsage();
    compareTokens({ golden: golden!.generations, candidate: candidate!.generations });
    const { user, system } = process.cpuUsage(start);
    console.log(`  of which comparing: ${((user + system) / 1e6).toFixed(3)} CPU s`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
