import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { compare } from "../../../api/compare.ts";
import { writeSafetensors } from "../../../goldens/formats/safetensors.ts";
import { RunWriter } from "../../../goldens/run-folder/write.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";
import { normals, scaleRows, writeRun } from "../../support/runs.ts";

export const markup = '<img src=x id="planted"></details>]]>&amp; | **b** [l](http://x.test) @team `\x1b[2J\0\uffff';
export const small = { layers: 4, lengths: [30, 60] };
export const oneExpert = scaleRows(2, "moe", 1.2, ({ experts }) => experts.includes(5));
/** Both are in every layer. */
export function twoFaults(values, row) {
  scaleRows(row.layer, "attn", 1.1 + row.layer / 20)(values, row);
  scaleRows(row.layer, "moe", 1.2, ({ experts }) => experts.includes(5))(values, row);
}
export const terms = { reason: "a known kernel", expires: "2999-01-01" };

export const port = (options = {}) => writeRun(scratch(), { ...small, seed: 1, noise: 0.003, ...options });

export function configWith(waivers) {
  const path = join(scratch(), "goldens.yaml");
  writeFileSync(path, stringify({ waivers }));
  return path;
}

/** A run of tokens alone. `edit(logits, step)` changes a step before its likeliest token is taken. */
export async function tokenRun({
  names = ["a", "b", "c"],
  edit = () => {},
  text = (id) => `t${id}`,
  ...manifest
} = {}) {
  const writer = new RunWriter(scratch());
  const cases = names.map((name, at) => ({ name, promptIds: [at, at + 1], promptLength: 2, steps: 16 }));
  for (const [at, { name, promptIds }] of cases.entries()) {
    const top = Array.from({ length: 16 }, (_, step) => {
      const draw = normals(at, step);
      const logits = Array.from({ length: 20 }, (_, rank) => -0.7 * rank + 0.1 * draw());
      edit(logits, step);
      const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
      const keys = [...logits.keys()].sort((a, b) => logits[b] - logits[a]);
      return { keys: keys.map((key) => key + 20 * step), logprobs: keys.map((key) => logits[key] - total) };
    });
    const [tokens, logprobs] = [top.map(({ keys }) => keys[0]), top.map((list) => list.logprobs[0])];
    writer.addGeneration("decode", { name, promptIds, top, tokens, logprobs });
  }
  const tokenText = Object.fromEntries(Array.from({ length: 320 }, (_, id) => [id, text(id)]));
  const empty = { engine: {}, provenance: {}, blocks: [], controls: [], notes: [] };
  await writer.finish({ kind: "golden", model: "made-up", ...empty, cases, tokenText, ...manifest });
  return writer.folder;
}

export const sharpen = (factor) => (logits) => logits.splice(0, 20, ...logits.map((logit) => logit * factor));

async function looseFile(factor) {
  const path = join(scratch(), "tensors.safetensors");
  const tensor = (scale) =>
    tensorFromArray(
      new Float32Array(256).map((_, at) => scale * Math.sin(at)),
      [4, 64],
    );
  await writeSafetensors(
    path,
    new Map([
      [markup, tensor(factor)],
      ["same", tensor(1)],
    ]),
  );
  return path;
}

/** One real comparison of each kind. */
export async function comparisons() {
  const golden = await writeRun(scratch(), small);
  const faulty = await port({ edit: oneExpert, manifest: { provenance: { backend: "vllm", "engine.dtype": "half" } } });
  const named = { names: [markup, "b", "c"], text: (id) => `${markup}\ud83d${id}` };
  const fork = (logits, step) => {
    sharpen(1.5)(logits);
    if (step === 12) logits[3] = 9;
  };
  return {
    pass: await compare({ golden, candidate: await port() }),
    fail: await compare({ golden, candidate: faulty }),
    twoFaults: await compare({ golden, candidate: await port({ edit: twoFaults }) }),
    exact: await compare({ golden, candidate: faulty, exact: true }),
    nan: await compare({ golden, candidate: await port({ edit: scaleRows(1, "attn", Number.NaN) }) }),
    inconclusive: await compare({ golden, candidate: await port({ layers: 3 }) }),
    waived: await compare({
      golden,
      candidate: faulty,
      config: configWith([{ layer: 2, site: "moe", experts: 5, bound: "25%", ...terms }]),
    }),
    tensors: await compare({ golden: await looseFile(1), candidate: await looseFile(2) }),
    markup: await compare({
      golden: await tokenRun(named),
      candidate: await tokenRun({ ...named, edit: fork, provenance: { [markup]: markup }, notes: [markup] }),
      config: configWith([{ layer: 2, site: "moe", cases: markup, bound: 0.1, ...terms, reason: markup }]),
    }),
  };
}

/** GLM-5.2's shape: 78 layers of 256 experts, of which one is wrong. */
export async function largeComparison() {
  const shape = { layers: 78, experts: 256, hidden: 32, lengths: [300] };
  const edit = scaleRows(41, "moe", 1.2, ({ experts }) => experts.includes(200));
  return compare({ golden: await writeRun(scratch(), shape), candidate: await port({ ...shape, edit }) });
}
