import { join } from "node:path";
import { writePt } from "../../../goldens/formats/torch/write.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { rowWidth } from "../../../goldens/tensor/tensor.ts";
import { readValues, tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
export const ints = (values, shape) => tensorFromArray(Int32Array.from(values), shape);

/** A row for each position, whose values `valueAt(position, column)` gives. */
export function rowsOf(positions, shape, valueAt, Type = Float32Array) {
  const columns = range(
    0,
    shape.reduce((a, b) => a * b, 1),
  );
  const values = positions.flatMap((position) => columns.map((column) => valueAt(position, column)));
  return tensorFromArray(Type.from(values), [positions.length, ...shape]);
}

export const promptLengths = [5, 21];
/** Two prompts in turn, the second in chunks of 16, each with two decode steps. */
export const calls = [range(0, 5), [5], [6], range(0, 16), range(16, 21), [21], [22]];

function blockTensors(site, positions) {
  const ends = {
    x: rowsOf(positions, [16], (position, column) => Math.sin(position + column)),
    positions: ints(positions),
    out: rowsOf(positions, [16], (position, column) => (1 + (position % 4)) * Math.cos(position * column)),
  };
  const own =
    site === "attn"
      ? {
          topk_indices: rowsOf(positions, [4], (p, column) => (column > p ? -1 : p - column), Int32Array),
          q: rowsOf(positions, [2, 12], (p) => p),
        }
      : {
          topk_weights: rowsOf(positions, [2], (p, column) => 1 / (1 + p + column)),
          topk_ids: rowsOf(positions, [2], (p, column) => (p + column) % 8, Int32Array),
          router_logits: rowsOf(positions, [8], (p, column) => p - column),
        };
  return Object.entries({ ...ends, ...own });
}

/** `edit` changes each file's entries, and drops the file by returning nothing. */
export async function writeDump({
  edit = (entries) => entries,
  e2e = true,
  extension = "pt",
  rows = calls,
  number,
} = {}) {
  const folder = scratch();
  for (const [call, positions] of rows.entries())
    for (const layer of [0, 1])
      for (const site of ["attn", "moe"]) {
        const entries = edit(blockTensors(site, positions), { site, layer, call });
        const name = `${site}_layer${layer}_call${number?.() ?? call}.${extension}`;
        if (entries) await writeTensorFile(join(folder, name), new Map(entries));
      }
  const goldens = promptLengths.map((length) => ({
    prompt_token_ids: range(100, 100 + length),
    generated_token_ids: [7, 8],
    generated_text: "hi",
    top50_logprobs_per_step: [
      new Map([
        [7, 0],
        [8, -Infinity],
      ]),
      new Map([
        [7, -2.5],
        [8, -0.125],
      ]),
    ],
  }));
  if (e2e) await writePt(join(folder, "e2e_goldens.pt"), { goldens, config: { kv_cache_dtype: "fp8_ds_mla" } });
  return folder;
}

/** Each row's values by `case:position`. */
export async function tabulate(rows) {
  const table = {};
  for (const { case: index, positions, tensor } of rows) {
    const [values, width] = [[...(await readValues(tensor))], rowWidth(tensor)];
    for (const [row, position] of positions.entries())
      table[`${index}:${position}`] = values.slice(row * width, (row + 1) * width);
  }
  return table;
}

/** All that comparing takes from a run's roles. */
export async function contentOf(run) {
  const content = { lengths: run.cases.map(({ promptLength }) => promptLength) };
  for (const id of run.blocks)
    for (const [role, rows] of Object.entries((await run.readBlock(id)).rows))
      content[`${id.layer} ${id.site} ${role}`] = await tabulate(rows);
  return content;
}
