// One layer, a sweep in windows and a reference, beside the whole replay of a checkpoint of 8 GB. It takes 10 GB of memory.
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import type { Comparison } from "../compare/result.ts";
import { python } from "../scripts/environment.mjs";
import { cpuTarget, flagsOf } from "../test/support/vllm.ts";
import { goldens, measure, printRatios, type Timing } from "./measure.ts";
import { input, inWorkspace, remove } from "./workspace.ts";

const make = (name: string, hidden: number, inner: number) =>
  input(name, (path) =>
    execa(python, [join(import.meta.dirname, "layers/make_checkpoint.py"), path, `${hidden}`, `${inner}`]),
  );
const [large, tiny] = [await make("large", 2048, 11_008), await make("tiny", 256, 256)];
const shards = readdirSync(large).flatMap((name) => (name.endsWith(".safetensors") ? join(large, name) : []));
const bytes = shards.reduce((sum, path) => sum + statSync(path).size, 0);
const suite = inWorkspace("suite.jsonl");
writeFileSync(suite, JSON.stringify(Array.from({ length: 32 }, (_, at) => (at * 37) % 256)));

const flags = (model: string) => flagsOf(cpuTarget({ model, engine: { skip_tokenizer_init: true } }));
const reference = (name: string, model: string) => ({
  name,
  command: goldens(
    "capture",
    "--reference",
    ...flags(model),
    "--suite",
    suite,
    "--steps",
    "2",
    "--out",
    `${model}.golden`,
  ),
  before: () => remove(`${model}.golden`),
});
const check = (name: string, model: string, ...more: string[]) => ({
  name,
  command: goldens("check", `${model}.golden`, ...flags(model), "--out", inWorkspace("run"), "--json", "-", ...more),
  exitCodes: [0, 1, 3],
});

const references = await measure([reference("8 GB", large), reference("a tiny model", tiny)], 1);
printRatios(`capture --reference of ${(bytes / 1e9).toFixed(1)} GB in 52 layers`, references);
const floatLayers = ((references[0]!.peakMb - references[1]!.peakMb) * 1e6) / ((2 * bytes) / 52);
console.log(`  memory beyond the tiny model's: ${floatLayers.toFixed(2)} float32 layers`);

// Weights are mapped, so what was read is what has come into the page cache since they were dropped from it.
for (const path of shards) await execa("dd", [`of=${path}`, "oflag=nocache", "conv=notrunc,fdatasync", "count=0"]);
await measure([check("", large, "--layer", "26")], 1);
const { stdout: cached } = await execa("fincore", ["--bytes", "--noheadings", "--output", "RES", ...shards]);
const read = cached.split("\n").reduce((sum, line) => sum + Number(line), 0);

const [start, layer] = await measure(
  [check("a tiny model", tiny, "--layer", "26"), check("--layer 26", large, "--layer", "26")],
  2,
);
const [whole, sweep] = await measure([check("all layers", large), check("--window 14", large, "--window", "14")], 1);
printRatios("check", [whole!, sweep!, layer!, start!]);
const share = (key: "wall" | "cpu" | "peakMb") =>
  `${((100 * (layer![key] - start![key])) / (whole![key] - start![key])).toFixed(1)}%`;
console.log(`  one layer reads ${((100 * read) / bytes).toFixed(1)}% of the bytes`);
console.log(
  `  past the tiny model's, it takes ${share("wall")} of the time, ${share("cpu")} of the CPU and ${share("peakMb")} of the memory`,
);

const resultOf = ({ stdout }: Timing): Comparison => JSON.parse(stdout);
const [ours, theirs] = [resultOf(whole!), resultOf(sweep!)];
const same = ours.blocks.filter(({ status }, at) => status === theirs.blocks[at]?.status).length;
console.log(`  whole: ${ours.verdict}; in windows: ${theirs.verdict}; one layer: ${resultOf(layer!).verdict}`);
console.log(`  ${same} of ${ours.blocks.length} blocks have the same verdict in windows`);
