import type { BlockId } from "../../goldens/run/run.ts";
import type { BlockFacts } from "../../goldens/run-folder/manifest.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { ModelShape } from "../engine/describe.ts";
import { type PlannedCase, totalRows } from "../suites/cases.ts";
import type { Place } from "./positions.ts";

/** The layers whose attention is recorded inside at every row; `false` for none. Absent, a few rows of one or two. */
export type Deep = number[] | false | undefined;

/** What the queries and kernel outputs of a default deep layer may take. */
const kernelBytes = 5e6;
const fewestRows = 24;
/** A row brings every KV page before it along, so later ones would make a golden grow with its context. */
const latestPosition = 12_288;

export function checkDeep({ layers }: ModelShape, deep: Deep): void {
  const beyond = (deep || []).find((layer) => layer >= layers);
  if (beyond !== undefined)
    throw new GoldensError(`deep layer ${beyond} is not in this model (it has 0 to ${layers - 1})`);
}

/** A kernel's fault shows in every layer, and the first is blamed, so by default the first of each kind is taken. */
export function deepLayers(
  shape: ModelShape,
  blocks: (BlockId & Pick<BlockFacts, "indexerLayer" | "mla">)[],
  deep: Deep,
) {
  if (deep !== undefined) return deep || [];
  const all = blocks.filter(({ site }) => site === "attn");
  // Where the config promises MLA and no block shows it, the attempt leaves the reason.
  const known = all.filter(({ mla }) => mla);
  const attention = known.length > 0 || !shape.mla ? known : all;
  const borrowing = attention.find(({ layer, indexerLayer = layer }) => indexerLayer !== layer);
  return [attention[0], borrowing].flatMap((block) => block?.layer ?? []);
}

/** Those of the whole rows that a default deep layer keeps inside. */
export function deepPlaces({ mla }: ModelShape, places: Place[]): Place[] {
  return places
    .filter(([, position]) => position < latestPosition)
    .slice(0, Math.max(fewestRows, mla ? Math.floor(kernelBytes / kernelRowBytes(mla, 2)) : 0));
}

/** What the deep layers add to a golden. `places` are the rows that every attention block keeps whole. */
export function deepBytes(shape: ModelShape, cases: PlannedCase[], places: Place[], widths: Widths, deep: Deep) {
  const { mla, hidden, indexTopk = 0, indexQuery = 0 } = shape;
  if (deep === false) return 0;
  const positions = totalRows(cases);
  const wholeBytes = deep ? deep.length * positions * (hidden * widths.value + 4 * indexTopk) : 0;
  if (!mla) return wholeBytes;
  const kept = deepPlaces(shape, places);
  const lengths = new Map<PlannedCase, number>();
  for (const [planned, position] of kept) lengths.set(planned, Math.max(lengths.get(planned) ?? 0, position + 1));
  const cached = deep ? positions : [...lengths.values()].reduce((sum, length) => sum + length, 0);
  const rows = deep ? positions : kept.length;
  const perLayer =
    rows * (kernelRowBytes(mla, widths.value) + 4 * indexTopk) +
    cached * (mla.latent + mla.rope) * widths.cache +
    mla.heads * mla.value * mla.latent * widths.value;
  const layers = deep ? deep.length : shape.sharesIndexers ? 2 : 1;
  // vLLM's query has one byte a value, and that of transformers two.
  const indexer = indexTopk ? cached * indexerBytes + rows * indexQuery * 2 : 0;
  return wholeBytes + layers * perLayer + (deep ? deep.length : 1) * indexer;
}

export type Widths = ReturnType<typeof widthsOf>;

/** Bytes per value, in rows and in the KV cache. */
export function widthsOf({ dtype, kv_cache_dtype: cache }: Record<string, unknown>) {
  const value = dtype === "float32" ? 4 : 2;
  return { value, cache: String(cache).startsWith("fp8") ? 656 / 576 : value };
}

const indexerBytes = 132;

function kernelRowBytes({ heads, latent, rope }: NonNullable<ModelShape["mla"]>, valueBytes: number): number {
  return heads * (2 * latent + rope) * valueBytes;
}
