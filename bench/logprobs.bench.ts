// Compares runs of top-k lists in each layout, beside a plain read and, for completions, a plain Python script.
import { appendFileSync, mkdirSync } from "node:fs";
import { openRun } from "../goldens/open.ts";
import { RunWriter } from "../goldens/run-folder/write.ts";
import { count } from "../harness/format.ts";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { logSoftmax, normals } from "../test/support/logits.ts";
import { goldens, measure, plainRead, printRatios } from "./measure.ts";
import { inWorkspace, remove } from "./workspace.ts";

const [stepsPerPrompt, k, vocabulary] = [200, 50, 150_000];
/** Longer runs repeat so many answers, which is quicker than making them up. */
const distinctAnswers = 100;

type Steps = (readonly [id: number, logprob: number])[][];
const textOf = (id: number) => ` ${id.toString(36)}e`;
const completion = (nameOf: (id: number) => string) => (steps: Steps) => ({
  tokens: steps.map((step) => nameOf(step[0]![0])),
  token_logprobs: steps.map((step) => step[0]![1]),
  top_logprobs: steps.map((step) => Object.fromEntries(step.map(([id, logprob]) => [nameOf(id), logprob]))),
});
const entry = ([id, logprob]: Steps[0][0]) => ({ token: textOf(id), logprob, bytes: [...Buffer.from(textOf(id))] });
const layouts = {
  "completions with ids": completion((id) => `token_id:${id}`),
  "completions with text": completion(textOf),
  chats: (steps: Steps) => ({ content: steps.map((step) => ({ ...entry(step[0]!), top_logprobs: step.map(entry) })) }),
};

function writeRun(layout: keyof typeof layouts, prompts: number, noise: number): string {
  const [model, error] = [normals(1), normals(2)];
  const makeStep = () => {
    const ids = new Set<number>();
    while (ids.size < k) ids.add(Math.floor(Math.exp(8 + 2 * model())) % vocabulary);
    const logprobs = logSoftmax([...ids].map((_, rank) => -3 * Math.log(rank + 1) + noise * error()));
    return [...ids].map((id, rank) => [id, Math.fround(logprobs[rank]!)] as const);
  };
  const answers = Array.from({ length: Math.min(prompts, distinctAnswers) }, () =>
    JSON.stringify(layouts[layout](Array.from({ length: stepsPerPrompt }, makeStep))),
  );
  const path = inWorkspace(`${noise}.jsonl`);
  remove(path);
  for (let prompt = 0; prompt < prompts; prompt++)
    appendFileSync(
      path,
      `{"choices":[{"prompt_token_ids":[${prompt}],"logprobs":${answers[prompt % answers.length]}}]}\n`,
    );
  return path;
}

async function store(path: string): Promise<string> {
  const { generations, cases } = (await openRun(path))!;
  const writer = new RunWriter(`${path}.${cases.length}`);
  mkdirSync(writer.folder, { recursive: true });
  for (const generation of generations) writer.addGeneration("decode", generation);
  const facts = { engine: {}, provenance: {}, blocks: [], tokenText: {}, controls: [], notes: [] };
  await writer.finish({
    kind: "golden",
    model: "made-up",
    cases: cases.map((own) => ({ ...own, steps: stepsPerPrompt })),
    precision: { activations: "bfloat16", weights: "bfloat16", kvCache: "bfloat16" },
    ...facts,
  });
  return writer.folder;
}

async function time(title: string, runs: string[], hasRival: boolean): Promise<void> {
  const contenders = [
    { name: "plain read", command: plainRead(...runs) },
    { name: "goldens", command: goldens("compare", ...runs) },
    { name: "KL-only Python script", command: [python, packageFile("bench/baselines/logprobs.py"), ...runs] },
  ];
  printRatios(title, await measure(contenders.slice(0, hasRival ? 3 : 2), 2));
}

for (const [layout, prompts] of [
  ["completions with ids", 2],
  ["completions with ids", 500],
  ["completions with text", 500],
  ["chats", 500],
  ["completions with ids", 5000],
] as const) {
  const size = `${count(prompts * stepsPerPrompt, "step")} of top ${k}`;
  const files = [writeRun(layout, prompts, 0), writeRun(layout, prompts, 0.05)];
  await time(`${size}, ${layout}`, files, layout !== "chats" && prompts <= 500);
  if (layout === "completions with ids") await time(`${size}, stored`, await Promise.all(files.map(store)), false);
}
