// The inside of a deep layer: fp8 pages, and kernel outputs that are right for them.
import { attend, expand } from "../../compare/attention/reference.ts";
import { pagedCache } from "../../goldens/cache/paged.ts";
import type { Role } from "../../goldens/run/run.ts";
import type { InsideFacts } from "../../goldens/run-folder/manifest.ts";
import { concatRows } from "../../goldens/tensor/concat.ts";
import { type Tensor, tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import { readValues, tensorFromArray } from "../../goldens/tensor/values.ts";
import { normals } from "../../test/support/logits.ts";
import { shape } from "./model.ts";
import { selectionAt, toBfloat } from "./rows.ts";

const { heads, latent, rope, value } = shape.mla;
const [width, pageSize] = [latent + rope, 64];
const normal = normals(3);
const random = (count: number, size: number) => Float32Array.from({ length: count }, () => size * normal());
export const valueWeights = toBfloat(random(heads * value * latent, 0.04), [1, heads, value, latent]);
const weights = await readValues(valueWeights);
const query = toBfloat(random(heads * width, 1.5), [1, heads, width]);
const results = new Map<number, Float64Array>();

export const insideFacts: InsideFacts = {
  cache: "fp8_ds_mla",
  latent,
  softmaxScale: 1 / 16,
  cacheScale: 1,
  queryScale: 1,
};

function pages(count: number, bytes: number): Tensor {
  // Codes of 2 to 30 in size, scales of 1/8, and rope values near 1.
  const data = new Uint8Array(count * pageSize * bytes).map((_, at) => {
    const [column, random] = [at % 656, Math.imul(at ^ (at >> 7), 0x9e3779b1) >>> 24];
    if (column < 512) return (random & 0x9f) | 0x40;
    if (column < 528) return column % 4 === 3 ? 0x3e : 0;
    return column % 2 ? (random & 0x80) | 0x3f : random;
  });
  return tensorFromBytes("U8", [count, pageSize, bytes], data);
}

type Add = (role: Role, positions: number[], tensor: Tensor) => Promise<void>;

/** As on a GPU, prefill rows that fit the top-k take the other kernel. `gain` is planted in head 5. */
export async function addInside(add: Add, positions: number[], promptLength: number, indexer: boolean, gain: number) {
  const count = Math.ceil((positions.at(-1)! + 1) / pageSize);
  const starts = Array.from({ length: count }, (_, page) => page * pageSize);
  const kvPages = pages(count, 656);
  const cached = await pagedCache("fp8_ds_mla", kvPages).read(count * pageSize);
  const values = await readValues(query);
  const attended = (position: number) => {
    const keys = selectionAt(position, shape.indexTopk).flatMap((at) => (at < 0 ? [] : [cached[at]!]));
    if (!results.has(position)) results.set(position, attend(values, keys, latent, insideFacts.softmaxScale).output);
    return results.get(position)!.map((own, at) => (Math.floor(at / latent) === 5 ? own * gain : own));
  };
  const each = async (role: Role, rows: number[], make: (position: number) => Tensor) =>
    rows.length > 0 && add(role, rows, concatRows(rows.map(make)));
  const mha = positions.filter((position) => position < Math.min(promptLength, shape.indexTopk));
  const mqa = positions.slice(mha.length);
  await add("kvPages", starts, kvPages);
  if (indexer) await add("indexerPages", starts, pages(count, 132));
  await each("kvInput", positions, (position) => toBfloat(cached[position]!, [1, width]));
  await each("query", mqa, () => query);
  await each("kernelOutput", mqa, (position) => toBfloat(attended(position), [1, heads, latent]));
  await each("kernelSelection", mqa, (position) =>
    tensorFromArray(Int32Array.from(selectionAt(position, shape.indexTopk)), [1, shape.indexTopk]),
  );
  await each("mhaQuery", mha, () => tensorFromArray(Float32Array.from(values), [1, heads, width]));
  await each("mhaOutput", mha, (position) =>
    toBfloat(expand([attended(position)], weights, latent)[0]!, [1, heads, value]),
  );
}
